// Writes out all that a definition means, so that definitions of different modules can be compared.
//
// LLVM's StructuralHash cannot do that: it leaves out attributes, metadata, flags, orderings and more. Nor can the
// printed IR, whose numbers for attributes and metadata depend on the rest of the module.
//
// Each value, type and metadata node is written as the number of its first mention, and is described once. Debug
// information and the names of types and local values are left out, since they do not change what the code does.

#include "shim.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace {

class ContentWriter {
  SmallVectorImpl<char> &out;
  LLVMContext &context;
  SmallVector<StringRef> scopeNames, attachmentNames;
  SmallDenseMap<const void *, unsigned, 256> numbers;
  // What has been mentioned, in that order. A queue keeps deep constants and metadata off the stack.
  SmallVector<PointerUnion<const Value *, Type *, const Metadata *>, 64> mentioned;

  // As ULEB128. LLVM's own encoder would make a virtual call for each byte.
  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
      out.push_back(value | 0x80);
    out.push_back(value);
  }

  void text(StringRef value) {
    number(value.size());
    out.append(value.begin(), value.end());
  }

  void integer(const APInt &value) {
    number(value.getBitWidth());
    for (uint64_t word : ArrayRef(value.getRawData(), value.getNumWords()))
      number(word);
  }

  template <class Range> void integers(const Range &values) {
    number(size(values));
    for (auto value : values)
      number(value);
  }

  template <class Pointer> void mentionAs(Pointer item) {
    if (!item)
      return number(0);
    auto [entry, isNew] = numbers.try_emplace(item, numbers.size() + 1);
    if (isNew)
      mentioned.push_back(item);
    number(entry->second);
  }

  void mention(const Value *value) { mentionAs(value); }
  void mention(Type *type) { mentionAs(type); }
  void mention(const Metadata *metadata) { mentionAs(metadata); }

  void operands(const User &user) {
    number(user.getNumOperands());
    for (const Value *operand : user.operands())
      mention(operand);
  }

  void attributes(AttributeSet set) {
    number(set.getNumAttributes());
    for (Attribute attribute : set) {
      if (attribute.isStringAttribute()) {
        number(Attribute::None);
        text(attribute.getKindAsString());
        text(attribute.getValueAsString());
        continue;
      }
      number(attribute.getKindAsEnum());
      if (attribute.isTypeAttribute())
        mention(attribute.getValueAsType());
      else if (attribute.isIntAttribute())
        number(attribute.getValueAsInt());
      else if (!attribute.isEnumAttribute())
        text(attribute.getAsString());
    }
  }

  void attributes(AttributeList list) {
    number(list.getNumAttrSets());
    for (AttributeSet set : list)
      attributes(set);
  }

  static bool isDebugInfo(const Metadata *metadata) { return isa_and_nonnull<DINode, DILocation, DIAssignID, DIGlobalVariableExpression>(metadata); }

  template <class Holder> void attachments(const Holder &holder) {
    SmallVector<std::pair<unsigned, MDNode *>> all;
    if (holder.hasMetadata())
      holder.getAllMetadata(all);
    for (auto [kind, node] : all) {
      if (isDebugInfo(node))
        continue;
      // LLVM's oldest kinds have the same number in every context. Any other must go by its name.
      bool isFixed = kind <= LLVMContext::MD_annotation;
      if (!isFixed && attachmentNames.empty())
        context.getMDKindNames(attachmentNames);
      StringRef name = isFixed ? "" : attachmentNames[kind];
      // That is an offset in the source file, for diagnostics.
      if (name == "srcloc")
        continue;
      mention(node);
      number(isFixed ? kind : 0);
      text(name);
    }
    number(0);
  }

  void atomicity(AtomicOrdering ordering, SyncScope::ID scope) {
    number(static_cast<unsigned>(ordering));
    text(scopeNames[scope]);
  }

  template <class Access> void access(const Access &instruction) {
    number(instruction.isVolatile());
    number(instruction.getAlign().value());
  }

  void call(const CallBase &call) {
    mention(call.getFunctionType());
    number(call.getCallingConv());
    attributes(call.getAttributes());
    number(call.getNumOperandBundles());
    for (const auto &bundle : call.bundle_op_infos()) {
      text(bundle.Tag->getKey());
      number(bundle.Begin);
      number(bundle.End);
    }
    if (auto *plain = dyn_cast<CallInst>(&call))
      number(plain->getTailCallKind());
  }

  // What an instruction holds beside its operands and flags. False for a kind of instruction that is not known here.
  bool specialState(const Instruction &instruction) {
    if (auto *alloca = dyn_cast<AllocaInst>(&instruction)) {
      mention(alloca->getAllocatedType());
      number(alloca->getAlign().value());
      number(alloca->isUsedWithInAlloca());
      number(alloca->isSwiftError());
    } else if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      access(*load);
      atomicity(load->getOrdering(), load->getSyncScopeID());
    } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      access(*store);
      atomicity(store->getOrdering(), store->getSyncScopeID());
    } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
      access(*update);
      atomicity(update->getOrdering(), update->getSyncScopeID());
      number(update->getOperation());
    } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      access(*exchange);
      atomicity(exchange->getSuccessOrdering(), exchange->getSyncScopeID());
      atomicity(exchange->getFailureOrdering(), exchange->getSyncScopeID());
      number(exchange->isWeak());
    } else if (auto *fence = dyn_cast<FenceInst>(&instruction)) {
      atomicity(fence->getOrdering(), fence->getSyncScopeID());
    } else if (auto *comparison = dyn_cast<CmpInst>(&instruction)) {
      number(comparison->getPredicate());
    } else if (auto *address = dyn_cast<GetElementPtrInst>(&instruction)) {
      mention(address->getSourceElementType());
    } else if (auto *extract = dyn_cast<ExtractValueInst>(&instruction)) {
      integers(extract->getIndices());
    } else if (auto *insert = dyn_cast<InsertValueInst>(&instruction)) {
      integers(insert->getIndices());
    } else if (auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      integers(shuffle->getShuffleMask());
    } else if (auto *phi = dyn_cast<PHINode>(&instruction)) {
      for (const BasicBlock *block : phi->blocks())
        mention(block);
    } else if (auto *choice = dyn_cast<SwitchInst>(&instruction)) {
      // Not every LLVM counts these among the operands.
      for (const auto &item : choice->cases())
        mention(item.getCaseValue());
    } else if (auto *pad = dyn_cast<LandingPadInst>(&instruction)) {
      number(pad->isCleanup());
    } else if (isa<CallInst, InvokeInst>(instruction)) {
      call(cast<CallBase>(instruction));
    } else {
      return isa<BinaryOperator, UnaryOperator, CastInst, SelectInst, FreezeInst, ExtractElementInst, InsertElementInst, VAArgInst,
                 BranchInst, ReturnInst, ResumeInst, UnreachableInst>(instruction);
    }
    return true;
  }

  bool body(const Function &function) {
    number(function.getCallingConv());
    attributes(function.getAttributes());
    text(function.hasGC() ? function.getGC() : "");
    number(function.size());
    for (const BasicBlock &block : function) {
      mention(&block);
      // A block ends with its terminator, so it needs no count.
      for (const Instruction &instruction : block) {
        if (isa<DbgInfoIntrinsic>(instruction))
          continue;
        mention(&instruction);
        number(instruction.getOpcode());
        number(instruction.getRawSubclassOptionalData());
        operands(instruction);
        attachments(instruction);
        if (!specialState(instruction))
          return false;
      }
    }
    return true;
  }

  bool describe(Type *type) {
    number(type->getTypeID());
    number(type->getNumContainedTypes());
    for (Type *inner : type->subtypes())
      mention(inner);
    if (type->isIntegerTy()) {
      number(type->getIntegerBitWidth());
    } else if (type->isPointerTy()) {
      number(type->getPointerAddressSpace());
    } else if (type->isArrayTy()) {
      number(type->getArrayNumElements());
    } else if (type->isFunctionTy()) {
      number(type->isFunctionVarArg());
    } else if (auto *vector = dyn_cast<VectorType>(type)) {
      number(vector->getElementCount().getKnownMinValue());
    } else if (auto *record = dyn_cast<StructType>(type)) {
      number(record->isPacked());
      number(record->isOpaque());
    } else if (auto *special = dyn_cast<TargetExtType>(type)) {
      text(special->getName());
      integers(special->int_params());
    } else {
      return type->isFloatingPointTy() || type->isVoidTy() || type->isLabelTy() || type->isMetadataTy() || type->isTokenTy();
    }
    return true;
  }

  bool describe(const Metadata *metadata) {
    number(metadata->getMetadataID());
    if (auto *string = dyn_cast<MDString>(metadata)) {
      text(string->getString());
    } else if (auto *wrapped = dyn_cast<ValueAsMetadata>(metadata)) {
      mention(wrapped->getValue());
    } else if (auto *tuple = dyn_cast<MDTuple>(metadata)) {
      number(tuple->isDistinct());
      // The properties of a loop include its place in the source.
      number(count_if(tuple->operands(), [](const Metadata *operand) { return !isDebugInfo(operand); }));
      for (const Metadata *operand : tuple->operands())
        if (!isDebugInfo(operand))
          mention(operand);
    } else {
      return false;
    }
    return true;
  }

  bool describe(const Value *value) {
    number(value->getValueID());
    mention(value->getType());
    if (auto *global = dyn_cast<GlobalValue>(value)) {
      number(global->hasLocalLinkage());
      if (global->hasLocalLinkage())
        locals.push_back(wrap(global));
      else
        text(global->getName());
    } else if (auto *argument = dyn_cast<Argument>(value)) {
      number(argument->getArgNo());
    } else if (auto *whole = dyn_cast<ConstantInt>(value)) {
      integer(whole->getValue());
    } else if (auto *real = dyn_cast<ConstantFP>(value)) {
      integer(real->getValueAPF().bitcastToAPInt());
    } else if (auto *data = dyn_cast<ConstantDataSequential>(value)) {
      text(data->getRawDataValues());
    } else if (auto *aggregate = dyn_cast<ConstantAggregate>(value)) {
      operands(*aggregate);
    } else if (auto *expression = dyn_cast<ConstantExpr>(value)) {
      return describe(*expression);
    } else if (auto *assembly = dyn_cast<InlineAsm>(value)) {
      text(assembly->getAsmString());
      text(assembly->getConstraintString());
      number(assembly->hasSideEffects());
      number(assembly->isAlignStack());
      number(assembly->canThrow());
      number(assembly->getDialect());
    } else if (auto *wrapped = dyn_cast<MetadataAsValue>(value)) {
      mention(wrapped->getMetadata());
    } else {
      return isa<Instruction, BasicBlock, UndefValue, ConstantAggregateZero, ConstantPointerNull, ConstantTokenNone, ConstantTargetNone>(value);
    }
    return true;
  }

  bool describe(const ConstantExpr &expression) {
    number(expression.getOpcode());
    number(expression.getRawSubclassOptionalData());
    operands(expression);
    auto *address = dyn_cast<GEPOperator>(&expression);
    if (!address)
      return expression.isCast() || Instruction::isBinaryOp(expression.getOpcode());
    mention(address->getSourceElementType());
    std::optional<ConstantRange> range = address->getInRange();
    number(range.has_value());
    if (range) {
      integer(range->getLower());
      integer(range->getUpper());
    }
    return true;
  }

  bool describeMentioned() {
    for (size_t next = 0; next < mentioned.size(); ++next) {
      auto item = mentioned[next];
      bool isKnown;
      if (auto *value = dyn_cast<const Value *>(item))
        isKnown = describe(value);
      else if (auto *type = dyn_cast<Type *>(item))
        isKnown = describe(type);
      else
        isKnown = describe(cast<const Metadata *>(item));
      if (!isKnown)
        return false;
    }
    return true;
  }

public:
  // The symbols with local linkage that were mentioned. Their names mean nothing, so only their order is written.
  SmallVector<LLVMValueRef> locals;

  ContentWriter(SmallVectorImpl<char> &bytes, LLVMContext &context) : out(bytes), context(context) {}

  bool write(const GlobalObject &definition) {
    context.getSyncScopeNames(scopeNames);
    number(definition.getValueID());
    mention(definition.getValueType());
    number(definition.getAddressSpace());
    number(definition.getThreadLocalMode());
    text(definition.getSection());
    // These are a variable's initializer, or a function's personality, prefix and prologue.
    operands(definition);
    attachments(definition);
    if (auto *variable = dyn_cast<GlobalVariable>(&definition)) {
      number(encode(variable->getAlign()));
      number(variable->isConstant());
      number(variable->isExternallyInitialized());
      attributes(variable->getAttributes());
      return describeMentioned();
    }
    auto *function = dyn_cast<Function>(&definition);
    if (!function)
      return false;
    number(encode(function->getAlign()));
    return body(*function) && describeMentioned();
  }
};

} // namespace

// Returns false if `global` is no function or variable with a definition, or holds something that is not known here.
// Otherwise appends its contents to `out`, and calls `receiveLocal` with `locals` for each local symbol that it names.
extern "C" bool OfflinkWriteContents(LLVMValueRef global, void *out, void (*receiveLocal)(void *, LLVMValueRef), void *locals) {
  auto *definition = dyn_cast<GlobalObject>(unwrap(global));
  if (!definition || definition->isDeclaration() || definition->isMaterializable())
    return false;
  SmallString<2048> bytes;
  ContentWriter writer(bytes, definition->getContext());
  if (!writer.write(*definition))
    return false;
  append(out, bytes);
  for (LLVMValueRef local : writer.locals)
    receiveLocal(locals, local);
  return true;
}
