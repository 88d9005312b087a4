// What LLVM's C API lacks for running the optimizer: pass plugins, instrumentation, libcall names and time traces.

#include "passes.h"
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

// The loaded pass plugins. The lock `PLUGINS` in `process.rs` guards this list.
std::vector<PassPlugin> plugins;

void addPlugins(PassBuilder &builder) {
  for (const PassPlugin &plugin : plugins)
    plugin.registerPassBuilderCallbacks(builder);
}

// Returns whether the pass with this class name gives the variables in AMDGPU's LDS their addresses. The first such
// pass starts the late stage of the pipeline.
bool laysOutLDS(StringRef pass) {
  return pass.ends_with("LowerExecSyncPass") || pass.ends_with("SwLowerLDSPass") ||
         pass.ends_with("LowerModuleLDSPass");
}

// A pipeline from which passes can be removed. Printing and parsing a pipeline would lose some of their parameters.
class StagedPipeline : public ModulePassManager {
public:
  void keepOnly(PipelineStage stage) {
    auto isLDSPass = [](const auto &pass) { return laysOutLDS(pass->name()); };
    auto firstLate = find_if(Passes, isLDSPass);
    if (stage == PipelineStage::Early) {
      Passes.erase(firstLate, Passes.end());
      erase_if(Passes, [](const auto &pass) { return pass->name().ends_with("EliminateAvailableExternallyPass"); });
    }
    if (stage == PipelineStage::Late || stage == PipelineStage::LateExceptLDS)
      Passes.erase(Passes.begin(), firstLate);
    if (stage == PipelineStage::LateExceptLDS)
      erase_if(Passes, isLDSPass);
  }
};

} // namespace

extern "C" {

// Loads a pass plugin for later pipelines. On failure, appends the reason to `message` and returns false.
bool OfflinkLoadPlugin(const Text *path, void *message) {
  auto plugin = PassPlugin::Load(path->ref().str());
  if (!plugin)
    return succeeded(plugin.takeError(), message);
  plugins.push_back(*plugin);
  return true;
}

// Runs one `stage` of `pipeline` as LLVMRunPasses does, with the loop and SLP vectorizers if `vectorize` is set.
// `hooksOpenMPOpt` and `hooksLDSLowering` each install one hook of `workarounds/pass_hooks.h`, and `withPlugins` adds
// the passes of the loaded plugins. If the pipeline does not parse, appends the reason to `message` and returns false.
bool OfflinkRunPasses(LLVMModuleRef module, const Text *pipeline, PipelineStage stage, LLVMTargetMachineRef machine,
                      bool vectorize, bool hooksOpenMPOpt, bool hooksLDSLowering, bool withPlugins, void *message) {
  LoopAnalysisManager loopAnalyses;
  FunctionAnalysisManager functionAnalyses;
  CGSCCAnalysisManager cgsccAnalyses;
  ModuleAnalysisManager moduleAnalyses;

  PassInstrumentationCallbacks callbacks;
  // This hook comes first, so that the temporary calls that it adds are gone again when an option prints or verifies
  // the module after the pass.
  LDSLoweringHook ldsHook(*unwrap(module));
  if (hooksLDSLowering)
    ldsHook.install(callbacks);
  StandardInstrumentations instruments(unwrap(module)->getContext(), /*DebugLogging=*/false);
  instruments.registerCallbacks(callbacks, &moduleAnalyses);
  OpenMPOptHook openMPHook(*unwrap(module));
  if (hooksOpenMPOpt)
    openMPHook.install(callbacks, pipeline->ref());

  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = vectorize;
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), tuning, std::nullopt, &callbacks);
  if (withPlugins)
    addPlugins(builder);
  builder.registerLoopAnalyses(loopAnalyses);
  builder.registerFunctionAnalyses(functionAnalyses);
  builder.registerCGSCCAnalyses(cgsccAnalyses);
  builder.registerModuleAnalyses(moduleAnalyses);
  builder.crossRegisterProxies(loopAnalyses, functionAnalyses, cgsccAnalyses, moduleAnalyses);
  StagedPipeline passes;
  if (!succeeded(builder.parsePassPipeline(passes, pipeline->ref()), message))
    return false;
  passes.keepOnly(stage);
  passes.run(*unwrap(module), moduleAnalyses);
  ldsHook.checkThatItRan();
  openMPHook.checkThatItRan();
  return true;
}

// Returns whether `name` is a pass of the code generator (legacy pass manager) or of the optimizer, plugins included.
bool OfflinkKnowsPass(LLVMTargetMachineRef machine, const Text *name) {
  PassRegistry &registry = *PassRegistry::getPassRegistry();
  initializeCodeGen(registry);
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine));
  addPlugins(builder);
  ModulePassManager passes;
  return registry.getPassInfo(name->ref()) || !errorToBool(builder.parsePassPipeline(passes, name->ref()));
}

// Appends to `out` the names of the runtime libcalls that code generation may emit. With `includeLibFuncs`, also
// appends those of `TargetLibraryInfo`, to which the optimizer may add calls. Each name ends in a NUL.
void OfflinkLibraryFunctions(const Text *tripleName, bool includeLibFuncs, void *out) {
  Triple triple(tripleName->ref());
  for (const char *name : lto::LTO::getRuntimeLibcallSymbols(triple))
    append(out, std::string(name) + '\0');
  if (!includeLibFuncs)
    return;

  TargetLibraryInfoImpl libraryInfoImpl(triple);
  TargetLibraryInfo libraryInfo(libraryInfoImpl);
  for (unsigned function = 0; function < NumLibFuncs; ++function)
    append(out, libraryInfo.getName(LibFunc(function)).str() + '\0');
}

// Starts this thread's `-ftime-trace` profiler, which leaves out events shorter than `granularity` microseconds.
void OfflinkStartPassTrace(unsigned granularity) { timeTraceProfilerInitialize(granularity, "offlink"); }

// Stops this thread's profiler, and appends its Chrome trace (JSON) to `out`.
void OfflinkFinishPassTrace(void *out) {
  SmallString<0> json;
  raw_svector_ostream stream(json);
  timeTraceProfilerWrite(stream);
  timeTraceProfilerCleanup();
  append(out, json);
}
}
