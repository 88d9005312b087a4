// Runs AMDGPU's passes at the end of the optimizer on a shard: a module with some of the functions of a large slice.
//
// The main one is `amdgpu-attributor`, which infers attributes in two directions:
//
// - Bottom-up, such as which of the hardware's inputs a function does not need. A shard records what its own
//   instructions need, and the pass adds that up when it runs on the skeletons of all shards.
// - Top-down, such as the launch bounds. The run on the skeletons decides those alone.
//
// The pass also rewrites instructions, which is why it must run on the shard too.

#include "../passes.h"
#include "../shards/skeleton.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/IR/ValueHandle.h"

using namespace llvm;

namespace {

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

// Returns whether `attribute` holds for a function only if it holds for all of its callees. An attribute that is
// missing here is not inferred for skeletons, which is safe.
bool isBottomUp(Attribute attribute) {
  if (!attribute.isStringAttribute())
    return false;
  return attribute.getKindAsString().starts_with("amdgpu-no-") || attribute.getKindAsString() == "amdgpu-agpr-alloc";
}

// Returns the bottom-up attributes of a function that does nothing.
AttrBuilder attributesOfEmptyFunction(const Module &model, const LatePasses &passes) {
  Module module("", model.getContext());
  module.setTargetTriple(model.getTargetTriple());
  module.setDataLayout(model.getDataLayout());
  auto *type = FunctionType::get(Type::getVoidTy(module.getContext()), /*isVarArg=*/false);
  Function *empty = Function::Create(type, GlobalValue::ExternalLinkage, "offlink.empty", module);
  ReturnInst::Create(module.getContext(), BasicBlock::Create(module.getContext(), "", empty));
  passes.run(module);

  AttrBuilder attributes(model.getContext());
  for (Attribute attribute : empty->getAttributes().getFnAttrs())
    if (isBottomUp(attribute))
      attributes.addAttribute(attribute);
  return attributes;
}

// Runs `passes` as if the functions of other shards needed none of the hardware's inputs. Each definition then gets a
// record of its bottom-up attributes. No function keeps an attribute that the passes have given it, since such an
// attribute may be false for the whole slice.
void runAndRecordBottomUpAttributes(Module &module, const LatePasses &passes) {
  LLVMContext &context = module.getContext();
  std::vector<std::pair<WeakVH, AttributeSet>> originals;
  SmallVector<Function *> declarations;
  for (Function &function : module) {
    if (function.isIntrinsic())
      continue;
    originals.emplace_back(&function, function.getAttributes().getFnAttrs());
    if (function.isDeclaration())
      declarations.push_back(&function);
  }

  if (!declarations.empty()) {
    AttrBuilder needsNothing = attributesOfEmptyFunction(module, passes);
    for (Function *declaration : declarations)
      declaration->addFnAttrs(needsNothing);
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
extern "C" void OfflinkRunLatePassesOnShard(LLVMModuleRef handle, const Text *pipeline, LLVMTargetMachineRef machine) {
  Module &module = *unwrap(handle);
  expandConstantsWithLDS(module);
  runAndRecordBottomUpAttributes(module, LatePasses{pipeline, machine});
  // The passes fold some of the instructions back into constants.
  expandConstantsWithLDS(module);
}
