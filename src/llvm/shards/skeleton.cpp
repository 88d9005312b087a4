// Replaces optimized functions with their skeletons, which `skeleton.h` describes.

#include "skeleton.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace {

// The start of the names of the declarations that skeletons call in place of their other instructions.
constexpr StringLiteral opaquePrefix = "offlink.opaque.";

// Adds to `symbols` those that `constant` is or holds.
void addSymbolsIn(Constant &constant, SetVector<GlobalValue *> &symbols, SmallPtrSetImpl<Constant *> &visited) {
  if (auto *symbol = dyn_cast<GlobalValue>(&constant)) {
    auto *function = dyn_cast<Function>(symbol);
    if (!function || !function->isIntrinsic())
      symbols.insert(symbol);
  } else if (constant.getNumOperands() > 0 && visited.insert(&constant).second) {
    for (Value *operand : constant.operands())
      addSymbolsIn(*cast<Constant>(operand), symbols, visited);
  }
}

// What the skeleton of a function must repeat.
struct BodyOutline {
  SetVector<GlobalValue *> symbols;
  // The symbols that have another use than as the callee of a call.
  SetVector<GlobalValue *> addressed;
  // For each callee and type of call, whether any such call is marked `tail`. The callee of an indirect call is null.
  MapVector<std::pair<Function *, FunctionType *>, bool> calls;
  uint64_t instructionCount = 0;
};

BodyOutline outlineOf(Function &function) {
  BodyOutline outline;
  outline.symbols = symbolsUsedBy(function);
  SmallPtrSet<Constant *, 16> visited;
  for (Instruction &instruction : instructions(function)) {
    outline.instructionCount++;
    auto *call = dyn_cast<CallBase>(&instruction);
    for (Use &operand : instruction.operands()) {
      bool isDirectCallee = call && call->isCallee(&operand) && isa<Function>(operand);
      if (isa<Constant>(operand) && !isDirectCallee)
        addSymbolsIn(*cast<Constant>(operand), outline.addressed, visited);
    }

    if (!call || call->isInlineAsm())
      continue;
    auto *callee = dyn_cast<Function>(call->getCalledOperand());
    if (!callee || !callee->isIntrinsic())
      outline.calls[{callee, call->getFunctionType()}] |= call->isTailCall();
  }
  return outline;
}

// Returns the declaration that a skeleton calls in place of its other instructions. The declaration has the bottom-up
// `attributes` of the real body, so LLVM infers those attributes for the skeleton, and no others. Its result is a
// pointer of which LLVM knows nothing.
Function *opaqueFunction(Module &module, StringRef attributes) {
  std::string name = (opaquePrefix + utohexstr(xxh3_64bits(attributes))).str();
  if (Function *existing = module.getFunction(name))
    return existing;

  auto *type = FunctionType::get(PointerType::getUnqual(module.getContext()), /*isVarArg=*/false);
  Function *function = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
  // Without `nocallback`, the call graph would let the declaration call every address-taken function.
  function->addFnAttr(Attribute::NoCallback);
  for (StringRef attribute : split(attributes, ';')) {
    auto [key, value] = attribute.split('=');
    if (!key.empty())
      function->addFnAttr(key, value);
  }
  return function;
}

// Keeps the three highest bits of `count`. Most edits of a function then leave its skeleton unchanged.
uint64_t coarsen(uint64_t count) {
  unsigned droppedBits = std::max(bit_width(count) - 3, 0);
  return count >> droppedBits << droppedBits;
}

// Empties `function`. Unlike `deleteBody`, this keeps its linkage and its metadata, apart from its debug information.
void deleteInstructions(Function &function) {
  for (BasicBlock &block : function)
    block.dropAllReferences();
  function.erase(function.begin(), function.end());
  function.setSubprogram(nullptr);
}

void replaceWithSkeleton(Function &function, bool loadsSharedVariables) {
  LLVMContext &context = function.getContext();
  BodyOutline outline = outlineOf(function);
  Function *opaque =
      opaqueFunction(*function.getParent(), function.getFnAttribute(bottomUpAttribute).getValueAsString());
  function.removeFnAttr(bottomUpAttribute);
  function.addFnAttr(instructionsAttribute, utostr(coarsen(outline.instructionCount)));
  deleteInstructions(function);

  IRBuilder<> builder(BasicBlock::Create(context, "", &function));
  DenseMap<GlobalValue *, MDNode *> numbers;
  SmallVector<Value *> listed;
  for (GlobalValue *symbol : outline.symbols) {
    numbers[symbol] = MDNode::get(context, ConstantAsMetadata::get(builder.getInt32(listed.size())));
    bool isLoaded = loadsSharedVariables && symbol->getAddressSpace() == sharedAddressSpace;
    if (isLoaded)
      builder.CreateAlignedLoad(builder.getInt8Ty(), symbol, Align(1), /*isVolatile=*/true)
          ->setMetadata(skeletonMetadata, numbers[symbol]);
    bool isListed = !isLoaded && outline.addressed.contains(symbol);
    listed.push_back(isListed ? cast<Constant>(symbol) : PoisonValue::get(symbol->getType()));
  }
  MDNode *noNumber = MDNode::get(context, {});
  CallInst *unknownPointer = builder.CreateCall(opaque, {}, {OperandBundleDef(symbolsBundle.str(), listed)});
  unknownPointer->setMetadata(skeletonMetadata, noNumber);

  for (auto [target, hasTailCall] : outline.calls) {
    auto [callee, type] = target;
    SmallVector<Value *> arguments;
    for (Type *parameter : type->params())
      arguments.push_back(PoisonValue::get(parameter));
    CallInst *call = builder.CreateCall(type, callee ? cast<Value>(callee) : unknownPointer, arguments);
    if (callee)
      call->setCallingConv(callee->getCallingConv());
    // A function that is the target of a tail call must save the callee-saved registers.
    call->setTailCall(hasTailCall);
    call->setMetadata(skeletonMetadata, callee ? numbers[callee] : noNumber);
  }

  Type *result = function.getReturnType();
  Instruction *end = result->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(PoisonValue::get(result));
  end->setMetadata(skeletonMetadata, noNumber);
}

// Returns whether each call of `function` leads to another function that is `norecurse`, or to a declaration that calls
// nothing back. That is the rule by which LLVM's `function-attrs` infers `norecurse`.
bool callsNothingRecursive(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    if (!call)
      continue;
    Function *callee = call->getCalledFunction();
    if (!callee || callee == &function)
      return false;
    bool isLeaf = callee->isDeclaration() && callee->hasFnAttribute(Attribute::NoCallback);
    if (!isLeaf && !callee->doesNotRecurse())
      return false;
  }
  return true;
}

} // namespace

SetVector<GlobalValue *> symbolsUsedBy(Function &function) {
  SetVector<GlobalValue *> symbols;
  SmallPtrSet<Constant *, 16> visited;
  for (Instruction &instruction : instructions(function))
    for (Value *operand : instruction.operands())
      if (auto *constant = dyn_cast<Constant>(operand))
        addSymbolsIn(*constant, symbols, visited);
  return symbols;
}

extern "C" {

// Replaces each defined function with its skeleton, which records the function's index in Rust's `Module::symbols`.
// `loadsSharedVariables` says that LDS lowering will assign the addresses of the variables in shared memory.
void OfflinkReplaceWithSkeletons(LLVMModuleRef handle, bool loadsSharedVariables) {
  SmallVector<Function *> functions;
  for (Function &function : *unwrap(handle))
    if (!function.isIntrinsic())
      functions.push_back(&function);

  for (auto [index, function] : enumerate(functions)) {
    if (function->isDeclaration())
      continue;
    replaceWithSkeleton(*function, loadsSharedVariables);
    function->addFnAttr(bodyIndexAttribute, utostr(index));
  }
}

// Infers `norecurse` for skeletons, callees before callers. `function-attrs` cannot be run on them, since it would also
// infer what is true of the skeletons alone, such as that they do not use their parameters.
void OfflinkInferNoRecurse(LLVMModuleRef module) {
  CallGraph graph(*unwrap(module));
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
    Function *function = component->front()->getFunction();
    if (component->size() == 1 && function && function->hasExactDefinition() && !function->hasOptNone() &&
        callsNothingRecursive(*function))
      function->setDoesNotRecurse();
  }
}

// Replaces the calls of the opaque declarations, which nothing defines, with `llvm.donothing`.
void OfflinkDropOpaqueCalls(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  for (Function &function : make_early_inc_range(module)) {
    if (!function.getName().starts_with(opaquePrefix))
      continue;
    FunctionCallee doNothing = module.getOrInsertFunction("llvm.donothing", Type::getVoidTy(module.getContext()));
    for (User *user : make_early_inc_range(function.users())) {
      auto *call = cast<CallInst>(user);
      SmallVector<OperandBundleDef> bundles;
      call->getOperandBundlesAsDefs(bundles);
      IRBuilder<>(call).CreateCall(doNothing, {}, bundles)->copyMetadata(*call);
      call->replaceAllUsesWith(PoisonValue::get(call->getType()));
      call->eraseFromParent();
    }
    function.eraseFromParent();
  }
}
}
