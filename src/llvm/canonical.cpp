// What LLVM's C API lacks for a module that holds only some of the definitions of a source file. These functions make
// the module independent of the rest of that file, so that an edit elsewhere in the file leaves the module's bitcode,
// and thus its cache key, unchanged. `canonical.rs` wraps it.

#include "shim.h"
#include "versions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

// Asks the Rust closure `rewriter` for a replacement of `text`. If there is a replacement, Rust appends it to the
// `std::string` `out` by calling `OfflinkReceiveString`, and the result is true.
extern "C" bool OfflinkRewriteString(const void *rewriter, const Text *text, void *out);
extern "C" void OfflinkReceiveString(void *out, const Text *text) {
  static_cast<std::string *>(out)->append(text->ref());
}

namespace {

void addIfNode(Metadata *metadata, SetVector<MDNode *> &nodes) {
  if (auto *node = dyn_cast_or_null<MDNode>(metadata))
    nodes.insert(node);
}

// Adds the metadata that is attached to `holder`, which is a global object or an instruction.
template <class Holder> void addAttachments(Holder &holder, SetVector<MDNode *> &nodes) {
  SmallVector<std::pair<unsigned, MDNode *>> attachments;
  holder.getAllMetadata(attachments);
  for (auto [kind, node] : attachments)
    addIfNode(node, nodes);
}

// Returns all metadata nodes that named metadata, global objects and instructions lead to. Debug records
// (`#dbg_value` and the like) are not followed.
SetVector<MDNode *> collectMetadataNodes(Module &module) {
  SetVector<MDNode *> nodes;
  for (NamedMDNode &named : module.named_metadata())
    for (MDNode *node : named.operands())
      addIfNode(node, nodes);
  for (GlobalObject &global : module.global_objects())
    addAttachments(global, nodes);
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      addAttachments(instruction, nodes);
      for (Value *operand : instruction.operands())
        if (auto *wrapped = dyn_cast<MetadataAsValue>(operand))
          addIfNode(wrapped->getMetadata(), nodes);
    }
  }

  // `nodes` is also the worklist, and grows during the loop.
  for (size_t next = 0; next < nodes.size(); ++next)
    for (Metadata *operand : nodes[next]->operands())
      addIfNode(operand, nodes);
  return nodes;
}

// Offers each operand of each metadata node to `getReplacement`, which returns null to keep the operand.
void replaceMetadataOperands(Module &module, function_ref<Metadata *(MDNode &, Metadata &)> getReplacement) {
  for (MDNode *node : collectMetadataNodes(module))
    for (unsigned index = 0; index < node->getNumOperands(); ++index)
      if (Metadata *operand = node->getOperand(index))
        if (Metadata *replacement = getReplacement(*node, *operand))
          node->replaceOperandWith(index, replacement);
}

// Returns what `rewriter` makes of the string `operand` of `node`, or null to keep the operand. File names are kept.
Metadata *rewriteStringOperand(MDNode &node, Metadata &operand, const void *rewriter) {
  auto *string = dyn_cast<MDString>(&operand);
  if (!string || isa<DIFile>(node))
    return nullptr;

  Text text(string->getString());
  std::string rewritten;
  if (!OfflinkRewriteString(rewriter, &text, &rewritten))
    return nullptr;
  return MDString::get(node.getContext(), rewritten);
}

// Returns a `DIFile` without its checksum, or an empty name for an alias scope. Returns null for any other operand.
Metadata *stripFileSpecificOperand(MDNode &node, Metadata &operand) {
  LLVMContext &context = node.getContext();
  if (auto *file = dyn_cast<DIFile>(&operand); file && file->getChecksum())
    return DIFile::get(context, file->getFilename(), file->getDirectory(), std::nullopt, file->getSource());

  // An alias scope is a node whose first operand is the node itself. That reference alone makes the node distinct, so
  // the name in the node is only a description.
  if (isa<MDString>(operand) && isa<MDTuple>(node) && node.getOperand(0) == &node)
    return MDString::get(context, "");
  return nullptr;
}

// Numbers the atom groups of `function` from 1, in the order of its instructions. A pass that copies code takes the new
// numbers from a counter for the whole source file, although they only have to differ within a function.
void renumberAtomGroups(Function &function) {
  DenseMap<uint64_t, uint64_t> numbers;
  for (Instruction &instruction : instructions(function)) {
    DILocation *location = instruction.getDebugLoc().get();
    if (!location || atomGroup(*location) == 0)
      continue;
    uint64_t next = numbers.size() + 1;
    uint64_t number = numbers.try_emplace(atomGroup(*location), next).first->second;
    instruction.setDebugLoc(withAtomGroup(*location, number));
  }
}

// Returns whether a compiler emits `global` when the compiler first meets a use of that symbol, as clang does for
// declarations, inline functions and constants. The position of such a symbol depends on all the code before it in the
// source file.
bool isEmittedOnFirstUse(const GlobalObject &global) {
  if (global.isDeclaration())
    return true;
  auto *variable = dyn_cast<GlobalVariable>(&global);
  if (variable && (!variable->isConstant() || variable->hasImplicitSection()))
    return false;
  return (global.hasLocalLinkage() || global.hasWeakODRLinkage()) && !global.hasSection() && !global.use_empty();
}

// Appends to `order` the operands of `user` that are emitted on first use, and the constants that may lead to more.
void appendOperands(User &user, SetVector<Constant *> &order) {
  for (Value *operand : user.operands()) {
    if (auto *global = dyn_cast_or_null<GlobalObject>(operand)) {
      if (isEmittedOnFirstUse(*global))
        order.insert(global);
    } else if (isa_and_nonnull<ConstantExpr, ConstantAggregate, GlobalAlias>(operand)) {
      order.insert(cast<Constant>(operand));
    }
  }
}

// Appends `start` to `order`, and then, breadth first, all that `start` leads to through `appendOperands`.
void appendWithDependencies(GlobalObject &start, SetVector<Constant *> &order) {
  size_t next = order.size();
  order.insert(&start);
  for (; next < order.size(); ++next) {
    appendOperands(*order[next], order);
    if (auto *function = dyn_cast<Function>(order[next]))
      for (Instruction &instruction : instructions(*function))
        appendOperands(instruction, order);
  }
}

// `Module::debug_detail` in `canonical.rs` reads these numbers.
enum class DebugDetail : unsigned { None = 0, Directives = 1, LineTables = 2, Full = 3 };

// Returns how much debug information `unit` has. Split DWARF and an index of names count as full debug information.
DebugDetail getDebugDetail(const DICompileUnit &unit) {
  if (unit.getEmissionKind() == DICompileUnit::FullDebug || !unit.getSplitDebugFilename().empty() ||
      unit.getNameTableKind() != DICompileUnit::DebugNameTableKind::None)
    return DebugDetail::Full;
  if (unit.getEmissionKind() == DICompileUnit::LineTablesOnly)
    return DebugDetail::LineTables;
  return DebugDetail::Directives;
}

} // namespace

extern "C" {

// Returns the highest `DebugDetail` among the module's compile units.
unsigned OfflinkDebugDetail(LLVMModuleRef module) {
  DebugDetail highest = DebugDetail::None;
  for (const DICompileUnit *unit : unwrap(module)->debug_compile_units())
    highest = std::max(highest, getDebugDetail(*unit));
  return static_cast<unsigned>(highest);
}

// Replaces each `MDString`, except in a `DIFile`, with what the Rust closure `rewriter` makes of it.
void OfflinkRewriteMetadataStrings(LLVMModuleRef module, const void *rewriter) {
  replaceMetadataOperands(*unwrap(module), [rewriter](MDNode &node, Metadata &operand) {
    return rewriteStringOperand(node, operand, rewriter);
  });
}

// Drops `!srcloc` (the offset of an `asm` statement in its file), the checksums of files and the names of alias scopes.
// Renumbers the atom groups of source locations.
void OfflinkDropFileSpecificMetadata(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  unsigned srcloc = module.getContext().getMDKindID("srcloc");
  for (Function &function : module) {
    renumberAtomGroups(function);
    function.setMetadata(srcloc, nullptr);
    for (Instruction &instruction : instructions(function))
      instruction.setMetadata(srcloc, nullptr);
  }
  replaceMetadataOperands(module, stripFileSpecificOperand);
}

// Recomputes each `!guid` from the present names of its global and of the module's source file.
void OfflinkRenewGUIDs(LLVMModuleRef module) {
  for (GlobalObject &global : unwrap(module)->global_objects())
    renewGUID(global);
}

// Moves each symbol that is emitted on first use to where this module first uses it. The other symbols keep their
// order.
void OfflinkOrderByFirstUse(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SetVector<Constant *> order;
  for (GlobalObject &global : module.global_objects())
    if (!isEmittedOnFirstUse(global))
      appendWithDependencies(global, order);
  // The symbols that the loop above did not reach come last.
  for (GlobalObject &global : module.global_objects())
    appendWithDependencies(global, order);

  // Moving each symbol in turn to the end of its list sorts the list.
  for (Constant *constant : order) {
    if (auto *function = dyn_cast<Function>(constant)) {
      module.getFunctionList().splice(module.end(), module.getFunctionList(), function->getIterator());
    } else if (auto *variable = dyn_cast<GlobalVariable>(constant)) {
      variable->removeFromParent();
      module.insertGlobalVariable(variable);
    }
  }
}

// Points a variable at a new string constant with `text`. Erases the old string if that string is local and has no use
// left. The variable's initializer must be a struct whose last two fields are the length and the address of a string.
void OfflinkSetStringField(LLVMValueRef handle, const Text *text) {
  GlobalVariable &variable = *unwrap<GlobalVariable>(handle);
  auto *initializer = cast<ConstantStruct>(variable.getInitializer());
  SmallVector<Constant *> fields;
  for (Value *field : initializer->operands())
    fields.push_back(cast<Constant>(field));
  Constant *&length = fields[fields.size() - 2];
  Constant *&address = fields.back();
  auto *oldString = cast<GlobalVariable>(address->stripPointerCasts());

  Constant *bytes = ConstantDataArray::getString(variable.getContext(), text->ref());
  auto *newString = new GlobalVariable(*variable.getParent(), bytes->getType(), /*isConstant=*/true,
                                       GlobalValue::PrivateLinkage, bytes, "", nullptr, GlobalValue::NotThreadLocal,
                                       oldString->getAddressSpace());
  newString->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  newString->setAlignment(Align(1));

  address = ConstantExpr::getPointerBitCastOrAddrSpaceCast(newString, address->getType());
  length = ConstantInt::get(length->getType(), text->length);
  variable.setInitializer(ConstantStruct::get(initializer->getType(), fields));

  oldString->removeDeadConstantUsers();
  if (oldString->use_empty() && oldString->hasLocalLinkage())
    oldString->eraseFromParent();
}
}
