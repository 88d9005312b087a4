// Small queries and changes for the module of a shard. `mod.rs` wraps them.

#include "skeleton.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace {

bool holdsTargetType(Type *type) { return type->isTargetExtTy() || any_of(type->subtypes(), holdsTargetType); }

// Returns what `function` has that keeps its module from being a shard, or an empty string.
StringRef obstacleIn(Function &function) {
  // The personality and the prefix and prologue data are a function's only operands.
  if (function.getNumOperands() > 0 || function.hasFnAttribute(Attribute::Naked) || function.isPresplitCoroutine())
    return "a function that is more than its instructions";
  if (function.hasFnAttribute(Attribute::SanitizeAddress))
    return "a sanitizer, which lays out shared memory anew";
  // The backend changes the type of a variadic function, which must happen to all its callers at once.
  if (function.isVarArg() && !function.isIntrinsic())
    return "a variadic function";

  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    if (!call)
      continue;
    if (!isa<CallInst>(call) || call->isMustTailCall())
      return "a call that must end its block";
    if (call->getFunctionType()->isVarArg() && !call->getIntrinsicID())
      return "a variadic call";
  }
  return "";
}

} // namespace

extern "C" {

// Appends to `out` what `handle` has that is not known to work in a shard, if it has any such thing.
void OfflinkFindObstacleToSharding(LLVMModuleRef handle, void *out) {
  Module &module = *unwrap(handle);
  for (GlobalVariable &variable : module.globals()) {
    if (variable.getAddressSpace() != sharedAddressSpace)
      continue;
    if (variable.isAbsoluteSymbolRef())
      return append(out, "shared memory that is already laid out");
    if (holdsTargetType(variable.getValueType()))
      return append(out, "a named barrier");
  }
  for (Function &function : module)
    if (StringRef obstacle = obstacleIn(function); !obstacle.empty())
      return append(out, obstacle);
}

// Makes the variable `handle` local, and adds an external function that reads and writes it. Returns that function.
//
// The optimizer then knows that no other pointer leads to the variable, and must assume that any call into another
// module reads and writes it. The accesses are volatile, so no pass splits or folds the variable.
LLVMValueRef OfflinkLocalizeWithAccessor(LLVMValueRef handle) {
  GlobalVariable &variable = *unwrap<GlobalVariable>(handle);
  variable.setLinkage(GlobalValue::InternalLinkage);

  LLVMContext &context = variable.getContext();
  Function *accessor =
      Function::Create(FunctionType::get(Type::getVoidTy(context), /*isVarArg=*/false), GlobalValue::ExternalLinkage,
                       "offlink.accessor." + variable.getName(), variable.getParent());
  IRBuilder<> builder(BasicBlock::Create(context, "", accessor));
  Value *byte = builder.CreateAlignedLoad(builder.getInt8Ty(), &variable, Align(1), /*isVolatile=*/true);
  builder.CreateAlignedStore(builder.CreateNot(byte), &variable, Align(1), /*isVolatile=*/true);
  builder.CreateRetVoid();
  return wrap(accessor);
}

bool OfflinkIsReadOnlyParameter(LLVMValueRef value) {
  auto *parameter = dyn_cast<Argument>(unwrap(value));
  return parameter && parameter->onlyReadsMemory();
}

// Appends `handle` to `out` as LLVM writes it, with its type, if it is an integer, a floating-point number or null.
void OfflinkPrintScalarConstant(LLVMValueRef handle, void *out) {
  Value *value = unwrap(handle);
  if (!isa<ConstantInt, ConstantFP, ConstantPointerNull>(value))
    return;
  std::string text;
  raw_string_ostream stream(text);
  value->printAsOperand(stream);
  append(out, text);
}

// Replaces the uses of a parameter of the function `handle` with the constant that `OfflinkPrintScalarConstant` wrote
// as `text`. Does nothing if that has another type.
void OfflinkReplaceParameter(LLVMValueRef handle, unsigned number, const Text *text) {
  Function &function = *unwrap<Function>(handle);
  SMDiagnostic error;
  // The parser needs a NUL after the text.
  std::string terminated = text->ref().str();
  Constant *constant = parseConstantValue(terminated, error, *function.getParent());
  // A `byval` parameter is the address of a copy, and not the argument itself.
  Argument *parameter = function.getArg(number);
  if (constant && constant->getType() == parameter->getType() && !parameter->hasPassPointeeByValueCopyAttr())
    parameter->replaceAllUsesWith(constant);
}

// Casts a generic pointer parameter of the function `handle` to `addressSpace` and back, so that `infer-address-spaces`
// makes the accesses through it use that address space. Does nothing to any other parameter.
void OfflinkAssumeAddressSpace(LLVMValueRef handle, unsigned number, unsigned addressSpace) {
  Function &function = *unwrap<Function>(handle);
  Argument *parameter = function.getArg(number);
  LLVMContext &context = function.getContext();
  if (parameter->getType() != PointerType::getUnqual(context) || parameter->hasPassPointeeByValueCopyAttr() ||
      parameter->use_empty())
    return;

  IRBuilder<> builder(&function.front(), function.front().getFirstNonPHIOrDbgOrAlloca());
  Value *specific = builder.CreateAddrSpaceCast(parameter, PointerType::get(context, addressSpace));
  Value *generic = builder.CreateAddrSpaceCast(specific, parameter->getType());
  parameter->replaceUsesWithIf(generic, [&](Use &use) { return use.getUser() != specific; });
}
}
