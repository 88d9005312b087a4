// Finds the floating-point operations that a backend may have no code for, and replaces operations and calls with
// calls to a library.

#include "shim.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

// `operations.rs` declares this type with the same layout, and describes the fields.
struct RawOperation {
  Text name;
  unsigned floatBits = 0;
  bool isVector = false, isExpandedInline = false, hasPositiveBase = false;
};

namespace {

// Returns whether SelectionDAG turns the power `call` into multiplications or square roots, on any target.
bool isExpandedInline(const IntrinsicInst &call) {
  bool optimizesSize = call.getFunction()->hasOptSize();
  const APInt *integer;
  if (call.getIntrinsicID() == Intrinsic::powi && match(call.getArgOperand(1), m_APInt(integer))) {
    APInt magnitude = integer->abs();
    return !optimizesSize || magnitude.isZero() || magnitude.popcount() + magnitude.logBase2() < 7;
  }
  if (call.getIntrinsicID() != Intrinsic::pow || optimizesSize || !call.hasApproxFunc() || !call.hasNoInfs())
    return false;
  return match(call.getArgOperand(1), m_SpecificFP(0.75)) ||
         (call.hasNoSignedZeros() && match(call.getArgOperand(1), m_SpecificFP(0.25)));
}

// LLVM itself expands the conversions of wider integers.
bool needsTwoWords(Type *integer) {
  return integer->getScalarSizeInBits() > 64 && integer->getScalarSizeInBits() <= 128;
}

Value *convertNumber(IRBuilder<> &builder, Value *value, Type *type, bool isSigned) {
  return type->isIntegerTy() ? builder.CreateIntCast(value, type, isSigned) : builder.CreateFPCast(value, type);
}

// Calls `callee` for one lane of an operation, and returns that lane of each of the operation's results. As with C's
// `sincos` and `modf`, the callee stores the results that it does not return through its last parameters.
SmallVector<Value *> callForLane(IRBuilder<> &builder, Function &callee, ArrayRef<Value *> operands, bool isSigned) {
  SmallVector<Value *> arguments;
  for (Value *operand : operands)
    arguments.push_back(convertNumber(builder, operand, callee.getArg(arguments.size())->getType(), isSigned));

  Type *numberType = arguments.front()->getType();
  SmallVector<Value *> slots;
  BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  while (arguments.size() < callee.arg_size()) {
    slots.push_back(IRBuilder<>(&entry, entry.begin()).CreateAlloca(numberType));
    arguments.push_back(builder.CreatePointerBitCastOrAddrSpaceCast(slots.back(), builder.getPtrTy()));
  }

  CallInst *call = builder.CreateCall(&callee, arguments);
  call->addFnAttr(Attribute::NoBuiltin);
  SmallVector<Value *> results;
  if (!call->getType()->isVoidTy())
    results.push_back(call);
  for (Value *slot : slots)
    results.push_back(builder.CreateLoad(numberType, slot));
  return results;
}

// Returns the types of the two parts of `type`, if it is one of the forms that a complex number is given, and otherwise
// `type` alone.
SmallVector<Type *> partsOf(Type *type) {
  if (auto *array = dyn_cast<ArrayType>(type); array && array->getNumElements() == 2)
    return {array->getElementType(), array->getElementType()};
  if (auto *vector = dyn_cast<FixedVectorType>(type); vector && vector->getNumElements() == 2)
    return {vector->getElementType(), vector->getElementType()};
  if (auto *structure = dyn_cast<StructType>(type); structure && structure->getNumElements() == 2)
    return SmallVector<Type *>(structure->elements());
  return {type};
}

// Returns whether values of the types `from` mean the same as those of the types `to`, once they are split into parts
// and converted. AMDGPU's ABI passes the parts of a complex `float` as integers.
bool areConvertible(ArrayRef<Type *> from, ArrayRef<Type *> to) {
  auto split = [](ArrayRef<Type *> types) {
    SmallVector<std::pair<Type *, bool>> parts;
    for (Type *type : types)
      for (Type *part : partsOf(type))
        parts.emplace_back(part, part != type);
    return parts;
  };
  auto isConvertible = [](std::pair<Type *, bool> from, std::pair<Type *, bool> to) {
    if (from.second || to.second)
      return CastInst::isBitCastable(from.first, to.first);
    return from.first == to.first || (from.first->isIntegerTy() && to.first->isIntegerTy()) ||
           (from.first->isPointerTy() && to.first->isPointerTy());
  };
  auto fromParts = split(from), toParts = split(to);
  return std::equal(fromParts.begin(), fromParts.end(), toParts.begin(), toParts.end(), isConvertible);
}

Value *convertScalar(IRBuilder<> &builder, Value *value, Type *type) {
  if (value->getType()->isPointerTy())
    return builder.CreatePointerBitCastOrAddrSpaceCast(value, type);
  if (value->getType()->isIntegerTy() && type->isIntegerTy())
    return builder.CreateIntCast(value, type, /*isSigned=*/!value->getType()->isIntegerTy(1));
  return builder.CreateBitCast(value, type);
}

// Converts `values` to `types`, for which `areConvertible` holds.
SmallVector<Value *> convertValues(IRBuilder<> &builder, ArrayRef<Value *> values, ArrayRef<Type *> types) {
  SmallVector<Value *> parts;
  for (Value *value : values) {
    if (partsOf(value->getType()).size() == 1)
      parts.push_back(value);
    else
      for (unsigned index : {0, 1})
        parts.push_back(value->getType()->isVectorTy() ? builder.CreateExtractElement(value, index)
                                                       : builder.CreateExtractValue(value, index));
  }

  SmallVector<Value *> converted;
  Value **next = parts.begin();
  for (Type *type : types) {
    Value *whole = PoisonValue::get(type);
    for (auto [index, partType] : enumerate(partsOf(type))) {
      Value *part = convertScalar(builder, *next++, partType);
      if (partType == type)
        whole = part;
      else
        whole = type->isVectorTy() ? builder.CreateInsertElement(whole, part, index)
                                   : builder.CreateInsertValue(whole, part, index);
    }
    converted.push_back(whole);
  }
  return converted;
}

} // namespace

extern "C" {

// Describes `instruction` in `out`, if it is a target-independent intrinsic on floating-point numbers, an `frem`, or a
// conversion between a floating-point number and an integer of two words.
bool OfflinkDescribeOperation(LLVMValueRef instruction, RawOperation *out) {
  auto &operation = *unwrap<Instruction>(instruction);
  // Instruction selection never sees an unused result.
  if (operation.use_empty() || operation.getNumOperands() == 0)
    return false;
  Type *operandType = operation.getOperand(0)->getType();
  Type *floatType = operandType;

  if (auto *call = dyn_cast<IntrinsicInst>(&operation)) {
    Intrinsic::ID id = call->getIntrinsicID();
    if (id == Intrinsic::not_intrinsic || call->getCalledFunction()->isTargetIntrinsic() ||
        !operandType->isFPOrFPVectorTy())
      return false;
    if ((id == Intrinsic::fptosi_sat || id == Intrinsic::fptoui_sat) && call->getType()->getScalarSizeInBits() != 128)
      return false;
    out->name = Intrinsic::getBaseName(id).drop_front(strlen("llvm."));
    out->isExpandedInline = isExpandedInline(*call);
    const APFloat *base;
    out->hasPositiveBase = match(call->getArgOperand(0), m_APFloat(base)) && !base->isNegative();
  } else {
    if (isa<SIToFPInst, UIToFPInst>(operation) && needsTwoWords(operandType))
      floatType = operation.getType();
    else if (operation.getOpcode() != Instruction::FRem &&
             !(isa<FPToSIInst, FPToUIInst>(operation) && needsTwoWords(operation.getType())))
      return false;
    out->name = StringRef(operation.getOpcodeName());
  }
  out->floatBits = floatType->getScalarSizeInBits();
  out->isVector = floatType->isVectorTy();
  return true;
}

// Replaces an operation that `OfflinkDescribeOperation` describes with one call of `callee` for each lane. Numbers are
// converted to and from the callee's types, so a function on `float` serves `half` too.
void OfflinkReplaceOperation(LLVMValueRef instruction, LLVMValueRef callee) {
  auto &operation = *unwrap<Instruction>(instruction);
  IRBuilder<> builder(&operation);
  auto *call = dyn_cast<CallInst>(&operation);
  SmallVector<Value *> operands(call ? call->args() : operation.operands());
  auto *vector = dyn_cast<FixedVectorType>(operands.front()->getType());
  auto *structure = dyn_cast<StructType>(operation.getType());

  SmallVector<Value *> results;
  for (unsigned index = 0; index < (structure ? structure->getNumElements() : 1); index++)
    results.push_back(PoisonValue::get(structure ? structure->getElementType(index) : operation.getType()));

  for (unsigned lane = 0; lane < (vector ? vector->getNumElements() : 1); lane++) {
    SmallVector<Value *> scalars;
    for (Value *operand : operands)
      scalars.push_back(operand->getType()->isVectorTy() ? builder.CreateExtractElement(operand, lane) : operand);
    bool isSigned = !isa<UIToFPInst>(operation);
    for (auto [result, scalar] : zip(results, callForLane(builder, *unwrap<Function>(callee), scalars, isSigned))) {
      Value *converted = convertNumber(builder, scalar, result->getType()->getScalarType(), isSigned);
      result = vector ? builder.CreateInsertElement(result, converted, lane) : converted;
    }
  }

  Value *replacement = results.front();
  if (structure) {
    replacement = PoisonValue::get(structure);
    for (unsigned index = 0; index < results.size(); index++)
      replacement = builder.CreateInsertValue(replacement, results[index], index);
  }
  operation.replaceAllUsesWith(replacement);
  operation.eraseFromParent();
}

// Replaces `instruction`, a direct call, with a call of `function`. Each front end passes a complex number in its own
// form, so the arguments and the result are converted. Does nothing if they cannot be.
void OfflinkReplaceCall(LLVMValueRef instruction, LLVMValueRef function) {
  auto *call = dyn_cast<CallInst>(unwrap(instruction));
  if (!call)
    return;
  Function &callee = *unwrap<Function>(function);
  ArrayRef<Type *> parameters = callee.getFunctionType()->params();
  SmallVector<Type *> passed;
  for (unsigned index = 0; index < call->arg_size(); index++)
    passed.push_back(call->isByValArgument(index) ? call->getParamByValType(index)
                                                  : call->getArgOperand(index)->getType());
  if (!areConvertible(passed, parameters) ||
      !(call->use_empty() || areConvertible(callee.getReturnType(), call->getType())))
    return;

  IRBuilder<> builder(call);
  SmallVector<Value *> arguments(call->args());
  for (unsigned index = 0; index < arguments.size(); index++)
    if (call->isByValArgument(index))
      arguments[index] = builder.CreateAlignedLoad(passed[index], arguments[index], call->getParamAlign(index));

  CallInst *replacement = builder.CreateCall(&callee, convertValues(builder, arguments, parameters));
  replacement->setCallingConv(callee.getCallingConv());
  if (!call->use_empty())
    call->replaceAllUsesWith(convertValues(builder, {replacement}, call->getType()).front());
  call->eraseFromParent();
}

// Makes each use of `declaration` other than a direct call refer to a new `linkonce_odr` function called `name`, which
// only calls it. So the address is the same in all modules, though each links its own copy of the callee.
void OfflinkAddThunk(LLVMValueRef declaration, const Text *name) {
  Function &callee = *unwrap<Function>(declaration);
  auto isDirectCall = [](const Use &use) {
    auto *call = dyn_cast<CallBase>(use.getUser());
    return call && call->isCallee(&use);
  };
  if (callee.isVarArg() || all_of(callee.uses(), isDirectCall))
    return;

  Function *thunk = Function::Create(callee.getFunctionType(), GlobalValue::LinkOnceODRLinkage,
                                     callee.getAddressSpace(), name->ref(), callee.getParent());
  thunk->setAttributes(callee.getAttributes());
  thunk->setVisibility(GlobalValue::HiddenVisibility);
  callee.replaceUsesWithIf(thunk, [&](Use &use) { return !isDirectCall(use); });

  IRBuilder<> builder(BasicBlock::Create(callee.getContext(), "", thunk));
  CallInst *call = builder.CreateCall(&callee, SmallVector<Value *>(make_pointer_range(thunk->args())));
  call->setAttributes(callee.getAttributes().removeFnAttributes(callee.getContext()));
  if (call->getType()->isVoidTy())
    builder.CreateRetVoid();
  else
    builder.CreateRet(call);
}
}
