// Runs AMDGPU's passes at the end of the optimizer on a shard: a module with some of the functions of a large slice.
//
// The main one is `amdgpu-attributor`, which looks beyond one function in three ways:
//
// - It finds the address space that a generic pointer parameter points to. A shard is told what its callers pass, and
//   reports what it passes to the functions of other shards.
// - It infers attributes bottom-up, such as which of the hardware's inputs a function does not need. A shard records
//   what its own instructions need, and the pass adds that up when it runs on the skeletons of all shards.
// - It infers attributes top-down, such as the launch bounds. The run on the skeletons decides those alone.

#include "../passes.h"
#include "../shards/skeleton.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/JSON.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace {

constexpr unsigned genericAddressSpace = 0;

// Runs the late passes on modules, without those that lay out LDS.
struct LatePasses {
  const Text *pipeline;
  LLVMTargetMachineRef machine;

  void run(Module &module) const {
    // The early passes of the same pipeline have run, so it parses and needs no message.
    OfflinkRunPasses(wrap(&module), pipeline, PipelineStage::LateExceptLDS, machine, /*vectorize=*/false,
                     /*hooksOpenMPOpt=*/false, /*hooksLDSLowering=*/false, /*withPlugins=*/false, /*message=*/nullptr);
  }
};

// Returns whether `attribute` holds for a function only if it holds for all of its callees. An attribute that is missing
// here is not inferred for skeletons, which is safe.
bool isBottomUp(Attribute attribute) {
  if (!attribute.isStringAttribute())
    return false;
  return attribute.getKindAsString().starts_with("amdgpu-no-") || attribute.getKindAsString() == "amdgpu-agpr-alloc";
}

Function *createVoidFunction(ArrayRef<Type *> parameters, Module &module) {
  auto *type = FunctionType::get(Type::getVoidTy(module.getContext()), parameters, /*isVarArg=*/false);
  Function *function = Function::Create(type, GlobalValue::ExternalLinkage, "offlink.temporary", module);
  ReturnInst::Create(module.getContext(), BasicBlock::Create(module.getContext(), "", function));
  return function;
}

// Returns the bottom-up attributes of a function that does nothing.
AttrBuilder attributesOfEmptyFunction(const Module &model, const LatePasses &passes) {
  Module module("", model.getContext());
  module.setTargetTriple(model.getTargetTriple());
  module.setDataLayout(model.getDataLayout());
  Function *empty = createVoidFunction({}, module);
  passes.run(module);

  AttrBuilder attributes(model.getContext());
  for (Attribute attribute : empty->getAttributes().getFnAttrs())
    if (isBottomUp(attribute))
      attributes.addAttribute(attribute);
  return attributes;
}

// Adds and returns a function that calls `callee` with pointers to the address spaces `spaces`, of which there is one
// for each parameter.
Function *addCaller(Function &callee, const json::Array &spaces) {
  SmallVector<Type *> types(callee.getFunctionType()->params());
  for (auto [type, space] : zip(types, spaces))
    if (space.getAsInteger() && type == PointerType::get(callee.getContext(), genericAddressSpace))
      type = PointerType::get(callee.getContext(), *space.getAsInteger());

  Function *caller = createVoidFunction(types, *callee.getParent());
  IRBuilder<> builder(caller->front().getTerminator());
  SmallVector<Value *> arguments;
  for (auto [given, parameter] : zip(caller->args(), callee.args()))
    arguments.push_back(builder.CreateAddrSpaceCast(&given, parameter.getType()));
  builder.CreateCall(&callee, arguments)->setCallingConv(callee.getCallingConv());
  return caller;
}

// Returns the calls of `module` to the functions that it only declares.
SmallVector<CallInst *> callsOfDeclarations(Module &module) {
  SmallVector<CallInst *> calls;
  for (Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic())
      for (User *user : function.users())
        if (auto *call = dyn_cast<CallInst>(user); call && call->getCalledOperand() == &function)
          calls.push_back(call);
  return calls;
}

bool isGenericPointer(const Value *value) {
  return value->getType() == PointerType::get(value->getContext(), genericAddressSpace);
}

// Returns a list with an element for each call of a declared function: the callee's name, and then for each argument the
// address space that it points to, or null. LLVM finds those itself, for loads that are added to a copy of `original`.
json::Array findPassedAddressSpaces(Module &original, const LatePasses &passes) {
  auto passesPointer = [](CallInst *call) { return any_of(call->args(), isGenericPointer); };
  if (none_of(callsOfDeclarations(original), passesPointer))
    return {};

  std::unique_ptr<Module> module = CloneModule(original);
  std::vector<std::pair<std::string, SmallVector<WeakVH>>> loadsByCall;
  for (CallInst *call : callsOfDeclarations(*module)) {
    IRBuilder<> builder(call);
    SmallVector<WeakVH> loads;
    for (Value *argument : call->args())
      loads.push_back(isGenericPointer(argument) ? builder.CreateLoad(builder.getInt8Ty(), argument) : nullptr);
    loadsByCall.emplace_back(call->getCalledOperand()->getName(), loads);
  }
  passes.run(*module);

  json::Array calls;
  for (auto &[callee, loads] : loadsByCall) {
    json::Array spaces;
    for (WeakVH &handle : loads) {
      auto *load = cast_or_null<LoadInst>(static_cast<Value *>(handle));
      bool isKnown = load && load->getPointerAddressSpace() != genericAddressSpace;
      spaces.push_back(isKnown ? json::Value(load->getPointerAddressSpace()) : nullptr);
    }
    calls.push_back(json::Array{json::fixUTF8(callee), std::move(spaces)});
  }
  return calls;
}

// Runs `passes` as if the functions of other shards needed none of the hardware's inputs. Each definition then gets a
// record of its bottom-up attributes. No function keeps an attribute that the passes have given it, since such an
// attribute may be false for the whole slice.
void runAndRecordBottomUpAttributes(Module &module, const LatePasses &passes) {
  LLVMContext &context = module.getContext();
  std::vector<std::pair<WeakVH, AttributeSet>> originals;
  for (Function &function : module)
    if (!function.isIntrinsic())
      originals.emplace_back(&function, function.getAttributes().getFnAttrs());

  if (SmallVector<CallInst *> calls = callsOfDeclarations(module); !calls.empty()) {
    AttrBuilder needsNothing = attributesOfEmptyFunction(module, passes);
    for (CallInst *call : calls)
      cast<Function>(call->getCalledOperand())->addFnAttrs(needsNothing);
  }
  passes.run(module);

  for (auto &[handle, original] : originals) {
    auto *function = cast_or_null<Function>(static_cast<Value *>(handle));
    if (!function)
      continue;
    SmallVector<std::string> inferred;
    for (Attribute attribute : function->getAttributes().getFnAttrs())
      if (isBottomUp(attribute))
        inferred.push_back((attribute.getKindAsString() + "=" + attribute.getValueAsString()).str());

    function->setAttributes(function->getAttributes().removeFnAttributes(context));
    function->addFnAttrs(AttrBuilder(context, original));
    if (!function->isDeclaration())
      function->addFnAttr(bottomUpAttribute, join(inferred, ";"));
  }
}

// Expands each constant expression that holds a variable in LDS into instructions, as LDS lowering does first.
void expandConstantsWithLDS(Module &module) {
  SmallVector<Constant *> variables;
  for (GlobalVariable &variable : module.globals())
    if (variable.getAddressSpace() == sharedAddressSpace)
      variables.push_back(&variable);
  convertUsersOfConstantsToInstructions(variables);
}

} // namespace

// Runs the late passes of `pipeline` on the shard `handle`, apart from those that lay out LDS.
//
// `received` is a JSON object. For each function all of whose callers are known, it has the address space, or null, of
// each argument that other shards pass. Appends the result of `findPassedAddressSpaces` to `passed`, as JSON.
extern "C" void OfflinkRunLatePassesOnShard(LLVMModuleRef handle, const Text *pipeline, LLVMTargetMachineRef machine,
                                            const Text *received, void *passed) {
  Module &module = *unwrap(handle);
  LatePasses passes{pipeline, machine};
  expandConstantsWithLDS(module);

  // The attributor takes a parameter's address space from the calls of a local function. So each function with known
  // arguments is local for a while, with one more caller in place of those in other shards.
  json::Value spacesByFunction = cantFail(json::parse(received->ref()));
  SmallVector<std::pair<Function *, Function *>> calleesAndCallers;
  for (Function &function : make_early_inc_range(module))
    if (const json::Array *spaces = spacesByFunction.getAsObject()->getArray(function.getName())) {
      function.setLinkage(GlobalValue::InternalLinkage);
      calleesAndCallers.emplace_back(&function, addCaller(function, *spaces));
    }

  append(passed, formatv("{0}", json::Value(findPassedAddressSpaces(module, passes))).str());
  runAndRecordBottomUpAttributes(module, passes);

  for (auto [callee, caller] : calleesAndCallers) {
    caller->eraseFromParent();
    callee->setLinkage(GlobalValue::ExternalLinkage);
    callee->setVisibility(GlobalValue::HiddenVisibility);
  }
  // The passes fold some of the instructions back into constants.
  expandConstantsWithLDS(module);
}
