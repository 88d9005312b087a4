// What LLVM's C API lacks for making a module say less of the file that it came from.

#include "shim.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

// Appends the new text to `out`, and returns true, if there is one.
extern "C" bool OfflinkRewriteText(const void *rewriter, const Text *text, void *out);
extern "C" void OfflinkReceiveText(void *out, const Text *text) { static_cast<std::string *>(out)->append(text->ref()); }

namespace {

// All that tables, symbols and instructions lead to. The records of variables are left out.
SetVector<MDNode *> nodesOf(Module &module) {
  SetVector<MDNode *> nodes;
  auto add = [&](Metadata *metadata) {
    if (auto *node = dyn_cast_or_null<MDNode>(metadata))
      nodes.insert(node);
  };
  auto addAttachments = [&](auto &holder) {
    SmallVector<std::pair<unsigned, MDNode *>> attachments;
    holder.getAllMetadata(attachments);
    for_each(make_second_range(attachments), add);
  };
  for (NamedMDNode &table : module.named_metadata())
    for_each(table.operands(), add);
  for_each(module.global_objects(), addAttachments);
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      addAttachments(instruction);
      for (Value *operand : instruction.operands())
        if (auto *wrapped = dyn_cast<MetadataAsValue>(operand))
          add(wrapped->getMetadata());
    }
  for (size_t next = 0; next < nodes.size(); ++next)
    for_each(nodes[next]->operands(), add);
  return nodes;
}

// `replacement` is given a node and one of its operands, and returns null to keep that.
template <class Replacement> void replaceOperands(Module &module, Replacement replacement) {
  for (MDNode *node : nodesOf(module))
    for (unsigned at = 0; at < node->getNumOperands(); ++at)
      if (Metadata *operand = node->getOperand(at))
        if (Metadata *other = replacement(*node, *operand))
          node->replaceOperandWith(at, other);
}

// A compiler writes such a symbol when it first meets a use of it.
bool followsItsUsers(const GlobalObject &global) {
  if (global.isDeclaration())
    return true;
  if (const auto *variable = dyn_cast<GlobalVariable>(&global); variable && (!variable->isConstant() || variable->hasImplicitSection()))
    return false;
  return (global.hasLocalLinkage() || global.hasWeakODRLinkage()) && !global.hasSection() && !global.use_empty();
}

} // namespace

extern "C" {

// 0 for none, and then as `DebugDetail` counts.
unsigned OfflinkDebugDetail(LLVMModuleRef module) {
  unsigned most = 0;
  for (const DICompileUnit *unit : unwrap(module)->debug_compile_units()) {
    bool isFull = unit->getEmissionKind() == DICompileUnit::FullDebug || !unit->getSplitDebugFilename().empty() ||
                  unit->getNameTableKind() != DICompileUnit::DebugNameTableKind::None;
    most = std::max(most, isFull ? 3u : unit->getEmissionKind() == DICompileUnit::LineTablesOnly ? 2u : 1u);
  }
  return most;
}

void OfflinkRewriteMetadataTexts(LLVMModuleRef module, const void *rewriter) {
  replaceOperands(*unwrap(module), [&](MDNode &node, Metadata &operand) -> Metadata * {
    auto *old = dyn_cast<MDString>(&operand);
    Text text(old ? old->getString() : "");
    std::string rewritten;
    bool changes = old && !isa<DIFile>(node) && OfflinkRewriteText(rewriter, &text, &rewritten);
    return changes ? MDString::get(node.getContext(), rewritten) : nullptr;
  });
}

// Drops the checksums of files, the offsets of `asm` statements in them, and the titles of alias scopes.
void OfflinkDropFileSpecificMetadata(LLVMModuleRef module) {
  LLVMContext &context = unwrap(module)->getContext();
  unsigned offsets = context.getMDKindID("srcloc");
  for (Function &function : *unwrap(module)) {
    function.setMetadata(offsets, nullptr);
    for (Instruction &instruction : instructions(function))
      instruction.setMetadata(offsets, nullptr);
  }
  replaceOperands(*unwrap(module), [&](MDNode &node, Metadata &operand) -> Metadata * {
    if (auto *file = dyn_cast<DIFile>(&operand); file && file->getChecksum())
      return DIFile::get(context, file->getFilename(), file->getDirectory(), std::nullopt, file->getSource());
    // A node that starts with itself is told from others by that alone.
    bool isTitle = isa<MDString>(operand) && isa<MDTuple>(node) && node.getOperand(0) == &node;
    return isTitle ? MDString::get(context, "") : nullptr;
  });
}

// Moves each symbol that follows its users to where this module first uses it. The others keep their order.
void OfflinkOrderByFirstUse(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SetVector<Constant *> met;
  auto meetOperands = [&](User &user) {
    for (Value *operand : user.operands()) {
      auto *global = dyn_cast_or_null<GlobalObject>(operand);
      if (global ? followsItsUsers(*global) : isa_and_nonnull<ConstantExpr, ConstantAggregate, GlobalAlias>(operand))
        met.insert(cast<Constant>(operand));
    }
  };
  size_t next = 0;
  auto meetAllFrom = [&](GlobalObject &start) {
    for (met.insert(&start); next < met.size(); ++next) {
      meetOperands(*met[next]);
      if (auto *function = dyn_cast<Function>(met[next]))
        for_each(instructions(*function), meetOperands);
    }
  };
  for (GlobalObject &global : module.global_objects())
    if (!followsItsUsers(global))
      meetAllFrom(global);
  for_each(module.global_objects(), meetAllFrom);

  for (Constant *constant : met)
    if (auto *function = dyn_cast<Function>(constant)) {
      module.getFunctionList().splice(module.end(), module.getFunctionList(), function->getIterator());
    } else if (auto *variable = dyn_cast<GlobalVariable>(constant)) {
      variable->removeFromParent();
      module.insertGlobalVariable(variable);
    }
}

// `record` holds a struct that ends with the length and the address of a text. It gets another text.
void OfflinkSetTextOfRecord(LLVMValueRef record, const Text *text) {
  GlobalVariable &variable = *unwrap<GlobalVariable>(record);
  auto *old = cast<ConstantStruct>(variable.getInitializer());
  SmallVector<Constant *> fields(map_range(old->operands(), [](Value *field) { return cast<Constant>(field); }));
  Constant *&address = fields.back(), *&length = fields[fields.size() - 2];
  auto *oldText = cast<GlobalVariable>(address->stripPointerCasts());
  Constant *bytes = ConstantDataArray::getString(variable.getContext(), text->ref());
  auto *newText = new GlobalVariable(*variable.getParent(), bytes->getType(), true, GlobalValue::PrivateLinkage, bytes, "",
                                     nullptr, GlobalValue::NotThreadLocal, oldText->getAddressSpace());
  newText->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  newText->setAlignment(Align(1));
  address = ConstantExpr::getPointerBitCastOrAddrSpaceCast(newText, address->getType());
  length = ConstantInt::get(length->getType(), text->length);
  variable.setInitializer(ConstantStruct::get(old->getType(), fields));
  oldText->removeDeadConstantUsers();
  if (oldText->use_empty() && oldText->hasLocalLinkage())
    oldText->eraseFromParent();
}
}
