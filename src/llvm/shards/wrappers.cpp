// Lets the optimizer's interprocedural passes change a function whose body is in another module.
//
// The module of the function's callers gets a *wrapper*: a local function of the same name, type and attributes, which
// only calls a declaration of the body. To LLVM that is an ordinary program. So whatever its passes do to the wrapper
// is right for the real function too: they propagate constants and ranges into it, drop its dead parameters and
// results, and infer its attributes. The optimized wrapper then goes to the module with the body, where the body is
// inlined into it.

#include "skeleton.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace {

// Marks a parameter that the function's body does not use.
constexpr StringLiteral unusedAttribute = "offlink-unused";

// Returns whether the callers of `function` may rely on what its body shows.
bool isOpenToAnalysis(const Function &function) { return function.hasExactDefinition() && !function.hasOptNone(); }

// Returns the integer that each `ret` of `function` returns, or null if there is no such constant.
ConstantInt *constantResult(Function &function) {
  ConstantInt *result = nullptr;
  for (BasicBlock &block : function) {
    auto *end = dyn_cast<ReturnInst>(block.getTerminator());
    if (!end)
      continue;
    auto *returned = dyn_cast_or_null<ConstantInt>(end->getReturnValue());
    if (!returned || (result && result != returned))
      return nullptr;
    result = returned;
  }
  return result;
}

// Returns whether the attributes of the one function fit the other. They are from different modules, which have
// different types for one struct.
bool haveSameSignature(const Function &one, const Function &other) {
  auto isAlike = [](Type *a, Type *b) { return a == b || (a->isAggregateType() && b->isAggregateType()); };
  ArrayRef<Type *> types = one.getFunctionType()->subtypes(), otherTypes = other.getFunctionType()->subtypes();
  return std::equal(types.begin(), types.end(), otherTypes.begin(), otherTypes.end(), isAlike) &&
         one.isVarArg() == other.isVarArg() && one.getCallingConv() == other.getCallingConv();
}

// Makes each call of `callee` pass poison for the parameters that are marked as unused, as `deadargelim` does for a
// function whose type it cannot change.
void dropUnusedArguments(Function &callee) {
  AttributeMask undefinedForPoison = AttributeFuncs::getUBImplyingAttributes();
  for (Argument &parameter : callee.args()) {
    unsigned number = parameter.getArgNo();
    if (!callee.getAttributes().hasParamAttr(number, unusedAttribute) || parameter.hasPassPointeeByValueCopyAttr())
      continue;
    callee.removeParamAttrs(number, undefinedForPoison);
    for (User *user : to_vector(callee.users()))
      if (auto *call = dyn_cast<CallInst>(user); call && call->getCalledFunction() == &callee) {
        call->setArgOperand(number, PoisonValue::get(parameter.getType()));
        call->removeParamAttrs(number, undefinedForPoison);
      }
  }
}

// Returns the function that `body` is the body of, or null if `body` is no such thing or the function is gone.
Function *wrapperOf(Function &body) {
  StringRef name = body.getName();
  return name.consume_front(bodyPrefix) ? body.getParent()->getFunction(name) : nullptr;
}

// Returns whether the optimizer could make nothing of `symbol` in the real function that it cannot make of it in
// another module. It might inline a function whose address it has propagated into a wrapper.
bool isPlainData(const GlobalValue &symbol) {
  auto *variable = dyn_cast<GlobalVariable>(&symbol);
  return variable && !(variable->hasInitializer() && variable->getInitializer()->needsRelocation());
}

// Replaces `end`, a `ret` of the body, with the instructions that follow `call` in the wrapper.
void replaceReturn(ReturnInst &end, CallInst &call) {
  ValueToValueMapTy copies;
  if (end.getReturnValue())
    copies[&call] = end.getReturnValue();
  for (Instruction &original : make_range(std::next(call.getIterator()), call.getParent()->end())) {
    Instruction *copy = original.clone();
    copy->insertInto(end.getParent(), end.getIterator());
    copy->setDebugLoc(end.getDebugLoc());
    RemapInstruction(copy, copies, RF_IgnoreMissingLocals | RF_NoModuleLevelChanges);
    copies[&original] = copy;
  }
  end.eraseFromParent();
}

// Moves the instructions of `body` into its wrapper, in place of `call`. Unlike LLVM's inliner, this leaves the debug
// information as that of a function of its own, and the attributes of the parameters as they are.
void inlineBody(Function &body, CallInst &call) {
  Function &wrapper = *call.getFunction();
  BasicBlock &wrapperBlock = wrapper.front();
  for (BasicBlock &block : body)
    if (auto *end = dyn_cast<ReturnInst>(block.getTerminator()))
      replaceReturn(*end, call);

  wrapper.splice(wrapper.begin(), &body);
  wrapper.front().splice(wrapper.front().begin(), &wrapperBlock, wrapperBlock.begin(), call.getIterator());
  for (auto [parameter, argument] : zip(body.args(), call.args())) {
    if (isa<Argument>(argument))
      argument->takeName(&parameter);
    parameter.replaceAllUsesWith(argument);
  }
  wrapperBlock.dropAllReferences();
  wrapperBlock.eraseFromParent();

  wrapper.copyMetadata(&body, /*Offset=*/0);
  // As `deadargelim` does, tell debuggers not to call a function that has lost a parameter or its result.
  if (DISubprogram *subprogram = wrapper.getSubprogram();
      subprogram && wrapper.getFunctionType() != body.getFunctionType())
    subprogram->replaceType(MDNode::replaceWithPermanent(subprogram->getType()->cloneWithCC(dwarf::DW_CC_nocall)));
}

} // namespace

extern "C" {

void OfflinkMarkUnusedParameters(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    for (Argument &parameter : function.args())
      if (isOpenToAnalysis(function) && parameter.use_empty())
        parameter.addAttr(Attribute::get(function.getContext(), unusedAttribute));
}

// Returns a new module that declares each function which `handle` defines for other modules, with its attributes.
LLVMModuleRef OfflinkDeclareExports(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  auto *declarations = new Module("", module.getContext());
  for (Function &function : module) {
    if (function.isDeclarationForLinker() || function.hasLocalLinkage())
      continue;
    Function *declaration = Function::Create(function.getFunctionType(), GlobalValue::ExternalLinkage,
                                             function.getAddressSpace(), function.getName(), declarations);
    declaration->copyAttributesFrom(&function);
    if (ConstantInt *result = isOpenToAnalysis(function) ? constantResult(function) : nullptr) {
      declaration->removeRetAttr(Attribute::Range);
      declaration->addRangeRetAttr(ConstantRange(result->getValue()));
    }
  }
  return wrap(declarations);
}

// Gives each function that `handle` imports the attributes that it has in `declarations`, a result of
// `OfflinkDeclareExports`, and drops the arguments that the function does not use. Returns false if the two modules
// disagree on the type of a function.
bool OfflinkCopyDeclaredAttributes(LLVMModuleRef handle, LLVMModuleRef declarations) {
  for (Function &described : *unwrap(declarations)) {
    Function *imported = unwrap(handle)->getFunction(described.getName());
    if (!imported || !imported->isDeclarationForLinker())
      continue;
    if (!haveSameSignature(*imported, described))
      return false;
    imported->copyAttributesFrom(&described);
    // A copy of the body may pass the argument on to a function that its own shard knows not to use it, and this one
    // does not.
    if (imported->isDeclaration())
      dropUnusedArguments(*imported);
  }
  return true;
}

// Defines the declared function `handle` as a wrapper. That is local if `isLocal` is set, and else
// `available_externally`.
void OfflinkDefineWrapper(LLVMValueRef handle, bool isLocal) {
  Function &wrapper = *unwrap<Function>(handle);
  Function *body = Function::Create(wrapper.getFunctionType(), GlobalValue::ExternalLinkage, wrapper.getAddressSpace(),
                                    bodyPrefix + wrapper.getName(), wrapper.getParent());
  body->copyAttributesFrom(&wrapper);

  SmallVector<Value *> arguments;
  for (Argument &parameter : wrapper.args()) {
    unsigned number = parameter.getArgNo();
    // The wrapper has its own copy of such an argument, which the body then works on.
    body->removeParamAttr(number, Attribute::ByVal);
    if (wrapper.getAttributes().hasParamAttr(number, unusedAttribute)) {
      wrapper.removeParamAttr(number, unusedAttribute);
      body->setAttributes(body->getAttributes().removeParamAttributes(body->getContext(), number));
      arguments.push_back(PoisonValue::get(parameter.getType()));
    } else {
      arguments.push_back(&parameter);
    }
  }

  wrapper.clearMetadata();
  wrapper.setLinkage(isLocal ? GlobalValue::InternalLinkage : GlobalValue::AvailableExternallyLinkage);
  IRBuilder<> builder(BasicBlock::Create(wrapper.getContext(), "", &wrapper));
  CallInst *call = builder.CreateCall(body, arguments);
  call->setCallingConv(body->getCallingConv());
  if (call->getType()->isVoidTy())
    builder.CreateRetVoid();
  else
    builder.CreateRet(call);
}

// Returns whether the optimizer has inlined or cloned a wrapper, so that another function now calls its body.
bool OfflinkHasCopiedWrapper(LLVMModuleRef module) {
  for (Function &body : *unwrap(module))
    if (body.getName().starts_with(bodyPrefix))
      for (User *call : body.users())
        if (cast<Instruction>(call)->getFunction() != wrapperOf(body))
          return true;
  return false;
}

// Moves the optimized wrappers `wrapperHandles` into a new module, and leaves declarations. The new module also has the
// values of the constants that the wrappers refer to. Returns null if the optimizer has given a wrapper what the body
// could use only in this module.
LLVMModuleRef OfflinkTakeWrappers(LLVMModuleRef handle, LLVMValueRef *wrapperHandles, size_t count) {
  Module &module = *unwrap(handle);
  SetVector<GlobalValue *> wrappers;
  for (LLVMValueRef wrapper : ArrayRef(wrapperHandles, count))
    wrappers.insert(unwrap<Function>(wrapper));

  SetVector<GlobalValue *> variables;
  for (GlobalValue *wrapper : wrappers) {
    if (cast<Function>(wrapper)->size() != 1)
      return nullptr;
    for (GlobalValue *symbol : symbolsUsedBy(*cast<Function>(wrapper))) {
      if (isPlainData(*symbol))
        variables.insert(symbol);
      else if (!symbol->getName().starts_with(bodyPrefix))
        return nullptr;
    }
  }

  for (GlobalValue *symbol : concat<GlobalValue *const>(wrappers, variables)) {
    if (!symbol->hasLocalLinkage())
      continue;
    // Another module may have a global symbol with the name of this local variable.
    if (variables.contains(symbol))
      symbol->setName(symbol->getName() + ".argument");
    symbol->setLinkage(GlobalValue::ExternalLinkage);
    symbol->setVisibility(GlobalValue::HiddenVisibility);
  }

  ValueToValueMapTy copies;
  std::unique_ptr<Module> taken = CloneModule(module, copies, [&](const GlobalValue *original) {
    auto *symbol = const_cast<GlobalValue *>(original);
    if (!variables.contains(symbol))
      return wrappers.contains(symbol);
    auto *variable = cast<GlobalVariable>(symbol);
    return variable->isConstant() && variable->hasDefinitiveInitializer();
  });
  StripDebugInfo(*taken);
  for (NamedMDNode &named : make_early_inc_range(taken->named_metadata()))
    named.eraseFromParent();
  for (GlobalVariable &variable : taken->globals())
    if (variable.hasInitializer())
      variable.setLinkage(GlobalValue::AvailableExternallyLinkage);

  for (GlobalValue *wrapper : wrappers)
    cast<Function>(wrapper)->deleteBody();
  return wrap(taken.release());
}

// Renames the definition `handle` so that the call in its wrapper links with it.
void OfflinkRenameAsBody(LLVMValueRef handle) {
  Function &function = *unwrap<Function>(handle);
  function.setName(bodyPrefix + function.getName());
}

// Inlines each body into the wrapper that has been linked with it. Returns false if the wrapper's call has another type
// than the body.
bool OfflinkInlineBodies(LLVMModuleRef handle) {
  for (Function &body : make_early_inc_range(*unwrap(handle))) {
    if (body.isDeclaration() || !body.getName().starts_with(bodyPrefix))
      continue;
    // The optimizer deletes the call of a body that has no effect.
    if (!body.use_empty()) {
      auto *call = dyn_cast<CallInst>(body.user_back());
      if (!body.hasOneUse() || !call || call->getCalledFunction() != &body)
        return false;
      inlineBody(body, *call);
    }
    body.eraseFromParent();
  }
  return true;
}
}
