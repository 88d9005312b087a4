// What LLVM's C API lacks for running the optimizer.

#include "shim.h"
#include "workarounds/pass_hooks.h"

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

} // namespace

extern "C" {

bool OfflinkLoadPlugin(const Text *path, void *message) {
  auto plugin = PassPlugin::Load(path->ref().str());
  if (!plugin)
    return succeeded(plugin.takeError(), message);
  plugins.push_back(*plugin);
  return true;
}

// LLVMRunPasses, with the hooks of `workarounds/pass_hooks.h` and the passes of the loaded plugins, as far as they
// are asked for.
bool OfflinkRunPasses(LLVMModuleRef module, const Text *pipeline, LLVMTargetMachineRef machine, bool vectorize,
                      bool hooksOpenMPOpt, bool hooksLDSLowering, bool withPlugins, void *message) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassInstrumentationCallbacks callbacks;
  // First, so that options which print or verify the module after a pass do not see the added calls.
  LDSLoweringHook ldsHook(*unwrap(module));
  if (hooksLDSLowering)
    ldsHook.install(callbacks);
  StandardInstrumentations instruments(unwrap(module)->getContext(), false);
  instruments.registerCallbacks(callbacks, &modules);
  OpenMPOptHook openMPHook(*unwrap(module));
  if (hooksOpenMPOpt)
    openMPHook.install(callbacks, pipeline->ref());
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
  ldsHook.checkThatItRan();
  openMPHook.checkThatItRan();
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
