// Serializes all that affects the behavior of a definition, so that definitions in different modules can be compared by
// their bytes or by a hash of those bytes.
//
// LLVM's StructuralHash cannot do that: it leaves out attributes, metadata, flags, orderings and more. Nor can the
// printed IR, whose numbers for attributes and metadata depend on the rest of the module.
//
// Each value, type and metadata node gets an ID when it is first referred to. A reference is written as that ID, and
// the thing itself is described once, after the definition. Debug information and the names of types and local values
// are left out, since they do not change what the code does.

#include "shim.h"
#include "versions.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace {

// Serializes one definition. Each method that returns `bool` returns false if it meets a construct that it does not
// know, since two definitions could differ in the part that was not written.
class ContentWriter {
  SmallVectorImpl<char> &out;
  LLVMContext &context;
  // The names of the context's synchronization scopes and metadata kinds, by ID.
  SmallVector<StringRef> scopeNames, attachmentNames;
  SmallDenseMap<const void *, unsigned, 256> ids;
  // All that has an ID, in the order of the IDs. These are described in a loop and not by recursion, so deeply nested
  // constants and metadata cannot overflow the stack.
  SmallVector<PointerUnion<const Value *, Type *, const Metadata *>, 64> referenced;

  // Writes `value` as ULEB128: seven bits in each byte, with the top bit set in all bytes but the last. LLVM's own
  // encoder would make a virtual call for each byte.
  void writeNumber(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
      out.push_back(value | 0x80);
    out.push_back(value);
  }

  void writeString(StringRef value) {
    writeNumber(value.size());
    out.append(value.begin(), value.end());
  }

  void writeAPInt(const APInt &value) {
    writeNumber(value.getBitWidth());
    for (uint64_t word : ArrayRef(value.getRawData(), value.getNumWords()))
      writeNumber(word);
  }

  template <class Range> void writeNumbers(const Range &values) {
    writeNumber(size(values));
    for (auto value : values)
      writeNumber(value);
  }

  // Writes the ID of `item`, or 0 for null. An item that is new gets the next ID, and is queued to be described.
  template <class Pointer> void writeReferenceTo(Pointer item) {
    if (!item)
      return writeNumber(0);
    auto [entry, isNew] = ids.try_emplace(item, ids.size() + 1);
    if (isNew)
      referenced.push_back(item);
    writeNumber(entry->second);
  }

  void writeReference(const Value *value) { writeReferenceTo(value); }
  void writeReference(Type *type) { writeReferenceTo(type); }
  void writeReference(const Metadata *metadata) { writeReferenceTo(metadata); }

  void writeOperands(const User &user) {
    writeNumber(user.getNumOperands());
    for (const Value *operand : user.operands())
      writeReference(operand);
  }

  void writeAttributes(AttributeSet set) {
    writeNumber(set.getNumAttributes());
    for (Attribute attribute : set) {
      if (attribute.isStringAttribute()) {
        // A string attribute has no enum kind, so `None` takes the place of the kind.
        writeNumber(Attribute::None);
        writeString(attribute.getKindAsString());
        writeString(attribute.getValueAsString());
        continue;
      }
      writeNumber(attribute.getKindAsEnum());
      if (attribute.isTypeAttribute())
        writeReference(attribute.getValueAsType());
      else if (attribute.isIntAttribute())
        writeNumber(attribute.getValueAsInt());
      else if (!attribute.isEnumAttribute())
        writeString(attribute.getAsString());
    }
  }

  void writeAttributes(AttributeList list) {
    writeNumber(list.getNumAttrSets());
    for (AttributeSet set : list)
      writeAttributes(set);
  }

  static bool isDebugInfo(const Metadata *metadata) {
    return isa_and_nonnull<DINode, DILocation, DIAssignID, DIGlobalVariableExpression>(metadata);
  }

  // Writes the metadata that is attached to a global object or an instruction, and then 0 to end the list.
  template <class Holder> void writeAttachments(const Holder &holder) {
    SmallVector<std::pair<unsigned, MDNode *>> all;
    if (holder.hasMetadata())
      holder.getAllMetadata(all);
    for (auto [kind, node] : all) {
      if (isDebugInfo(node))
        continue;
      // LLVM's oldest kinds have the same number in every context. The number of any other kind depends on the context,
      // so such a kind is written as 0 and its name.
      bool isFixed = kind <= LLVMContext::MD_annotation;
      if (!isFixed && attachmentNames.empty())
        context.getMDKindNames(attachmentNames);
      StringRef name = isFixed ? "" : attachmentNames[kind];
      // `!srcloc` is only an offset in the source file, for diagnostics. `!guid` is a hash of the symbol's name, and
      // for a local symbol of the file's path too.
      if (name == "srcloc" || name == "guid")
        continue;
      writeReference(node);
      writeNumber(isFixed ? kind : 0);
      writeString(name);
    }
    writeNumber(0);
  }

  void writeAtomicOrdering(AtomicOrdering ordering, SyncScope::ID scope) {
    writeNumber(static_cast<unsigned>(ordering));
    writeString(scopeNames[scope]);
  }

  template <class Access> void writeMemoryAccess(const Access &instruction) {
    writeNumber(instruction.isVolatile());
    writeNumber(instruction.getAlign().value());
  }

  void writeCall(const CallBase &call) {
    writeReference(call.getFunctionType());
    writeNumber(call.getCallingConv());
    writeAttributes(call.getAttributes());
    writeNumber(call.getNumOperandBundles());
    for (const auto &bundle : call.bundle_op_infos()) {
      writeString(bundle.Tag->getKey());
      writeNumber(bundle.Begin);
      writeNumber(bundle.End);
    }
    if (auto *callInst = dyn_cast<CallInst>(&call))
      writeNumber(callInst->getTailCallKind());
  }

  void writeFlags(const Instruction &instruction) {
    // The optional data holds flags such as `nsw` and `inbounds`. From LLVM 23 on, it lacks the fast-math flags.
    writeNumber(instruction.getRawSubclassOptionalData());
    if (!isa<FPMathOperator>(instruction))
      return;
    FastMathFlags flags = instruction.getFastMathFlags();
    for (bool isSet : {flags.allowReassoc(), flags.noNaNs(), flags.noInfs(), flags.noSignedZeros(),
                       flags.allowReciprocal(), flags.allowContract(), flags.approxFunc()})
      writeNumber(isSet);
  }

  // Writes what an instruction holds beside its operands and flags, such as the alignment of a load.
  // `Instruction::hasSameSpecialState` calls this the special state.
  bool writeSpecialState(const Instruction &instruction) {
    if (auto *alloca = dyn_cast<AllocaInst>(&instruction)) {
      writeReference(alloca->getAllocatedType());
      writeNumber(alloca->getAlign().value());
      writeNumber(alloca->isUsedWithInAlloca());
      writeNumber(alloca->isSwiftError());
    } else if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      writeMemoryAccess(*load);
      writeAtomicOrdering(load->getOrdering(), load->getSyncScopeID());
    } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      writeMemoryAccess(*store);
      writeAtomicOrdering(store->getOrdering(), store->getSyncScopeID());
    } else if (auto *rmw = dyn_cast<AtomicRMWInst>(&instruction)) {
      writeMemoryAccess(*rmw);
      writeAtomicOrdering(rmw->getOrdering(), rmw->getSyncScopeID());
      writeNumber(rmw->getOperation());
      writeNumber(isElementwise(*rmw));
    } else if (auto *cmpxchg = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      writeMemoryAccess(*cmpxchg);
      writeAtomicOrdering(cmpxchg->getSuccessOrdering(), cmpxchg->getSyncScopeID());
      writeAtomicOrdering(cmpxchg->getFailureOrdering(), cmpxchg->getSyncScopeID());
      writeNumber(cmpxchg->isWeak());
    } else if (auto *fence = dyn_cast<FenceInst>(&instruction)) {
      writeAtomicOrdering(fence->getOrdering(), fence->getSyncScopeID());
    } else if (auto *comparison = dyn_cast<CmpInst>(&instruction)) {
      writeNumber(comparison->getPredicate());
    } else if (auto *gep = dyn_cast<GetElementPtrInst>(&instruction)) {
      writeReference(gep->getSourceElementType());
    } else if (auto *extract = dyn_cast<ExtractValueInst>(&instruction)) {
      writeNumbers(extract->getIndices());
    } else if (auto *insert = dyn_cast<InsertValueInst>(&instruction)) {
      writeNumbers(insert->getIndices());
    } else if (auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      writeNumbers(shuffle->getShuffleMask());
    } else if (auto *phi = dyn_cast<PHINode>(&instruction)) {
      for (const BasicBlock *block : phi->blocks())
        writeReference(block);
    } else if (auto *switchInst = dyn_cast<SwitchInst>(&instruction)) {
      // Not every LLVM release counts the case values among the operands.
      for (const auto &switchCase : switchInst->cases())
        writeReference(switchCase.getCaseValue());
    } else if (auto *pad = dyn_cast<LandingPadInst>(&instruction)) {
      writeNumber(pad->isCleanup());
    } else if (isa<CallInst, InvokeInst>(instruction)) {
      writeCall(cast<CallBase>(instruction));
    } else {
      // These instructions have no special state. Any other instruction is unknown.
      return isBranch(instruction) ||
             isa<BinaryOperator, UnaryOperator, CastInst, SelectInst, FreezeInst, ExtractElementInst,
                 InsertElementInst, VAArgInst, ReturnInst, ResumeInst, UnreachableInst>(instruction);
    }
    return true;
  }

  bool writeFunction(const Function &function) {
    writeNumber(function.getCallingConv());
    writeAttributes(function.getAttributes());
    writeString(function.hasGC() ? function.getGC() : "");
    writeNumber(function.size());
    for (const BasicBlock &block : function) {
      writeReference(&block);
      // A block ends with its terminator, so the number of its instructions need not be written.
      for (const Instruction &instruction : block) {
        if (isa<DbgInfoIntrinsic>(instruction))
          continue;
        writeReference(&instruction);
        writeNumber(instruction.getOpcode());
        writeFlags(instruction);
        writeOperands(instruction);
        writeAttachments(instruction);
        if (!writeSpecialState(instruction))
          return false;
      }
    }
    return true;
  }

  // Each `describe` writes the contents of something that has so far been written only as its ID.
  bool describe(Type *type) {
    writeNumber(type->getTypeID());
    writeNumber(type->getNumContainedTypes());
    for (Type *inner : type->subtypes())
      writeReference(inner);
    if (type->isIntegerTy() || isByteType(*type)) {
      writeNumber(type->getScalarSizeInBits());
    } else if (type->isPointerTy()) {
      writeNumber(type->getPointerAddressSpace());
    } else if (type->isArrayTy()) {
      writeNumber(type->getArrayNumElements());
    } else if (type->isFunctionTy()) {
      writeNumber(type->isFunctionVarArg());
    } else if (auto *vector = dyn_cast<VectorType>(type)) {
      writeNumber(vector->getElementCount().getKnownMinValue());
    } else if (auto *structType = dyn_cast<StructType>(type)) {
      writeNumber(structType->isPacked());
      writeNumber(structType->isOpaque());
    } else if (auto *targetType = dyn_cast<TargetExtType>(type)) {
      writeString(targetType->getName());
      writeNumbers(targetType->int_params());
    } else {
      return type->isFloatingPointTy() || type->isVoidTy() || type->isLabelTy() || type->isMetadataTy() ||
             type->isTokenTy();
    }
    return true;
  }

  bool describe(const Metadata *metadata) {
    writeNumber(metadata->getMetadataID());
    if (auto *string = dyn_cast<MDString>(metadata)) {
      writeString(string->getString());
    } else if (auto *wrapped = dyn_cast<ValueAsMetadata>(metadata)) {
      writeReference(wrapped->getValue());
    } else if (auto *tuple = dyn_cast<MDTuple>(metadata)) {
      writeNumber(tuple->isDistinct());
      // `!llvm.loop` has the loop's source locations among its operands.
      writeNumber(count_if(tuple->operands(), [](const Metadata *operand) { return !isDebugInfo(operand); }));
      for (const Metadata *operand : tuple->operands())
        if (!isDebugInfo(operand))
          writeReference(operand);
    } else {
      return false;
    }
    return true;
  }

  bool describe(const Value *value) {
    writeNumber(value->getValueID());
    writeReference(value->getType());
    if (auto *global = dyn_cast<GlobalValue>(value)) {
      writeNumber(global->hasLocalLinkage());
      if (global->hasLocalLinkage())
        locals.push_back(wrap(global));
      else
        writeString(global->getName());
    } else if (auto *argument = dyn_cast<Argument>(value)) {
      writeNumber(argument->getArgNo());
    } else if (auto *integer = dyn_cast<ConstantInt>(value)) {
      writeAPInt(integer->getValue());
    } else if (const APInt *bytes = valueOfByteConstant(*value)) {
      writeAPInt(*bytes);
    } else if (auto *floating = dyn_cast<ConstantFP>(value)) {
      writeAPInt(floating->getValueAPF().bitcastToAPInt());
    } else if (auto *data = dyn_cast<ConstantDataSequential>(value)) {
      writeString(data->getRawDataValues());
    } else if (auto *aggregate = dyn_cast<ConstantAggregate>(value)) {
      writeOperands(*aggregate);
    } else if (auto *expression = dyn_cast<ConstantExpr>(value)) {
      return describe(*expression);
    } else if (auto *assembly = dyn_cast<InlineAsm>(value)) {
      writeString(assembly->getAsmString());
      writeString(assembly->getConstraintString());
      writeNumber(assembly->hasSideEffects());
      writeNumber(assembly->isAlignStack());
      writeNumber(assembly->canThrow());
      writeNumber(assembly->getDialect());
    } else if (auto *wrapped = dyn_cast<MetadataAsValue>(value)) {
      writeReference(wrapped->getMetadata());
    } else {
      // `writeFunction` writes instructions and blocks, and these constants have nothing but their type. Any other
      // value is unknown.
      return isa<Instruction, BasicBlock, UndefValue, ConstantAggregateZero, ConstantPointerNull, ConstantTokenNone,
                 ConstantTargetNone>(value);
    }
    return true;
  }

  bool describe(const ConstantExpr &expression) {
    writeNumber(expression.getOpcode());
    writeNumber(expression.getRawSubclassOptionalData());
    writeOperands(expression);
    auto *gep = dyn_cast<GEPOperator>(&expression);
    if (!gep)
      return expression.isCast() || Instruction::isBinaryOp(expression.getOpcode());
    writeReference(gep->getSourceElementType());
    std::optional<ConstantRange> range = gep->getInRange();
    writeNumber(range.has_value());
    if (range) {
      writeAPInt(range->getLower());
      writeAPInt(range->getUpper());
    }
    return true;
  }

  // Describes all that has an ID. The queue grows during the loop, since a description may refer to more.
  bool describeReferenced() {
    for (size_t next = 0; next < referenced.size(); ++next) {
      auto item = referenced[next];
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
  // The symbols with local linkage that the definition refers to, in the order of their IDs. The name of a local symbol
  // does not affect behavior, and is not written.
  SmallVector<LLVMValueRef> locals;

  ContentWriter(SmallVectorImpl<char> &bytes, LLVMContext &context) : out(bytes), context(context) {}

  // Writes a function or a variable, and all that it refers to. Of another global that it refers to, only the name is
  // written, or for a local symbol only that it is local.
  bool write(const GlobalObject &definition) {
    context.getSyncScopeNames(scopeNames);
    writeNumber(definition.getValueID());
    writeReference(definition.getValueType());
    writeNumber(definition.getAddressSpace());
    writeNumber(definition.getThreadLocalMode());
    writeString(definition.getSection());
    // The operands are a variable's initializer, or a function's personality, prefix and prologue.
    writeOperands(definition);
    writeAttachments(definition);
    if (auto *variable = dyn_cast<GlobalVariable>(&definition)) {
      writeNumber(encode(variable->getAlign()));
      writeNumber(variable->isConstant());
      writeNumber(variable->isExternallyInitialized());
      writeAttributes(variable->getAttributes());
      return describeReferenced();
    }
    auto *function = dyn_cast<Function>(&definition);
    if (!function)
      return false;
    writeNumber(encode(function->getAlign()));
    return writeFunction(*function) && describeReferenced();
  }
};

} // namespace

// Appends the serialized definition of `global` to `out`, and calls `receiveLocal` with `locals` for each local symbol
// that the definition refers to. Returns false if `global` is not a materialized definition of a function or a
// variable, or if it holds a construct that is not known here.
extern "C" bool OfflinkWriteContents(LLVMValueRef global, void *out, void (*receiveLocal)(void *, LLVMValueRef),
                                     void *locals) {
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
