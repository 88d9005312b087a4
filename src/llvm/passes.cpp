// What LLVM's C API lacks for running the optimizer.

#include "indirect_calls.h"
#include "shim.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/InitializePasses.h"
#include "llvm/LTO/LTO.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace {

std::vector<PassPlugin> plugins;

void addPlugins(PassBuilder &builder) {
  for (const PassPlugin &plugin : plugins)
    plugin.registerPassBuilderCallbacks(builder);
}

// What a function may do through its arguments, it may now do to any memory.
MemoryEffects widened(MemoryEffects effects) {
  return effects | MemoryEffects(effects.getModRef(IRMemLocation::ArgMem));
}

void widenEffects(Function &function) {
  if (function.isDeclaration())
    return;
  if (function.hasFnAttribute(Attribute::Memory))
    function.setMemoryEffects(widened(function.getMemoryEffects()));
  for (User *user : function.users())
    if (auto *call = dyn_cast<CallBase>(user); call && call->getAttributes().hasFnAttr(Attribute::Memory))
      call->setMemoryEffects(widened(call->getAttributes().getMemoryEffects()));
}

// Where all callers pass one global, openmp-opt puts that in the argument's place. It then trusts the old
// `memory(argmem)`, finds the argument unused, and deletes the call. A slice has few callers, so that is common.
void guardOpenMPOpt(StringRef pass, Any unit) {
  if (!pass.starts_with("OpenMPOpt"))
    return;
  // Instrumentation is handed const pointers, to objects that are ours and not const.
  if (const auto *module = any_cast<const Module *>(&unit))
    for (const Function &function : **module)
      widenEffects(const_cast<Function &>(function));
  if (const auto *component = any_cast<const LazyCallGraph::SCC *>(&unit))
    for (const LazyCallGraph::Node &node : **component)
      widenEffects(node.getFunction());
}

// `indirect_calls.cpp` says why. `stubs` hold the added calls while the pass runs.
void guardLDSLowering(PassInstrumentationCallbacks &callbacks, Module &module, std::vector<Function *> &stubs) {
  auto lowersLDS = [](StringRef pass) { return pass.ends_with("LowerModuleLDSPass"); };
  callbacks.registerBeforeNonSkippedPassCallback([=, &module, &stubs](StringRef pass, Any) {
    if (lowersLDS(pass))
      stubs = addCallsBehindPointers(module);
  });
  callbacks.registerAfterPassCallback([=, &stubs](StringRef pass, Any, const PreservedAnalyses &) {
    if (lowersLDS(pass))
      for (Function *stub : std::exchange(stubs, {}))
        removeCallsBehindPointers(*stub);
  });
}

} // namespace

extern "C" {

bool OfflinkLoadPlugin(const Text *path, void *message) {
  auto plugin = PassPlugin::Load(path->ref().str());
  if (!plugin)
    return succeeded(plugin.takeError(), message);
  plugins.push_back(*plugin);
  return true;
}

// LLVMRunPasses, with a guard around LDS lowering. If asked, it also guards OpenMP's optimizer and adds the passes of
// the loaded plugins.
bool OfflinkRunPasses(LLVMModuleRef module, const Text *pipeline, LLVMTargetMachineRef machine, bool vectorize,
                      bool guardsOpenMP, bool withPlugins, void *message) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassInstrumentationCallbacks callbacks;
  // First, so that options which print or verify the module after a pass do not see the added calls.
  std::vector<Function *> stubs;
  if (!LDSLoweringFollowsPointers)
    guardLDSLowering(callbacks, *unwrap(module), stubs);
  StandardInstrumentations instruments(unwrap(module)->getContext(), false);
  instruments.registerCallbacks(callbacks, &modules);
  if (guardsOpenMP)
    callbacks.registerBeforeNonSkippedPassCallback(guardOpenMPOpt);
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = vectorize;
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), tuning, std::nullopt, &callbacks);
  if (withPlugins)
    addPlugins(builder);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  if (!succeeded(builder.parsePassPipeline(passes, pipeline->ref()), message))
    return false;
  passes.run(*unwrap(module), modules);
  return true;
}

// Whether the optimizer or the code generator has a pass of this name.
bool OfflinkKnowsPass(LLVMTargetMachineRef machine, const Text *name) {
  PassRegistry &registry = *PassRegistry::getPassRegistry();
  initializeCodeGen(registry);
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine));
  addPlugins(builder);
  ModulePassManager passes;
  return registry.getPassInfo(name->ref()) || !errorToBool(builder.parsePassPipeline(passes, name->ref()));
}

// The functions that code generation may call, and with `optimizer` those that the optimizer may. Each ends in a NUL.
void OfflinkLibraryFunctions(const Text *tripleName, bool optimizer, void *out) {
  Triple triple(tripleName->ref());
  for (const char *name : lto::LTO::getRuntimeLibcallSymbols(triple))
    append(out, std::string(name) + '\0');
  TargetLibraryInfoImpl known(triple);
  TargetLibraryInfo library(known);
  for (unsigned function = 0; optimizer && function < NumLibFuncs; ++function)
    append(out, library.getName(LibFunc(function)).str() + '\0');
}

void OfflinkStartPassTrace(unsigned granularity) { timeTraceProfilerInitialize(granularity, "offlink"); }

void OfflinkFinishPassTrace(void *out) {
  SmallString<0> json;
  raw_svector_ostream stream(json);
  timeTraceProfilerWrite(stream);
  timeTraceProfilerCleanup();
  append(out, json);
}
}
