// Generates the code of an AMDGPU module with LLVM's own pipeline, into which offlink inserts a few passes.
//
// The module may be whole, or a piece: one of the smaller modules into which offlink cuts a large one. `codegen.h` says
// what a piece needs. The position of each inserted pass is found by the name of one of LLVM's passes. If this LLVM has
// no pass of that name, an error is reported, since going on could give wrong code.

#include "codegen.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"

using namespace llvm;

namespace {

// The last two passes of the pipeline, as `getPassName` names them. Neither has a command-line argument.
constexpr StringLiteral printerName = "AMDGPU Assembly Printer";
constexpr StringLiteral lastPassName = "Free MachineFunction";

// The pass that `createCallbackPass` creates.
class CallbackPass : public MachineFunctionPass {
  StringRef name;
  std::function<void(MachineFunction &)> run;
  std::function<void()> finalize;

public:
  static inline char ID;
  CallbackPass(StringRef name, std::function<void(MachineFunction &)> run, std::function<void()> finalize)
      : MachineFunctionPass(ID), name(name), run(run), finalize(finalize) {}

  StringRef getPassName() const override { return name; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    run(function);
    return false;
  }

  bool doFinalization(Module &) override {
    finalize();
    return false;
  }
};

// Returns whether the resource usage analysis is a module pass, as in LLVM 19. Such an analysis itself adds the usage
// of callees to that of their callers, which later releases leave to the assembler.
bool sumsResourcesInModulePass() {
  std::unique_ptr<Pass> analysis(PassRegistry::getPassRegistry()->getPassInfo(resourceUsagePass)->createPass());
  return analysis->getPassKind() == PT_Module;
}

// Inserts the passes that import what earlier pieces exported, and export what later pieces need.
void addPassesForPiece(Pipeline &pipeline, PieceInterface &interface) {
  Pipeline::Passes &passes = pipeline.passes;
  auto *usage = new RegisterUsagePass();
  passes.emplace(passes.begin(), usage);

  PassPair masks = createRegisterMaskPasses(interface, *usage);
  passes.emplace(pipeline.find(finalizeISelPass) + 1, masks.first);
  passes.emplace(pipeline.printer(), masks.second);

  if (sumsResourcesInModulePass()) {
    PassPair standIns = createStandInPasses(interface);
    passes.emplace(pipeline.printer(), standIns.first);
    passes.emplace(pipeline.printer(), standIns.second);
  } else {
    PassPair symbols = createResourceSymbolPasses(interface);
    passes.emplace(pipeline.printer(), symbols.first);
    passes.emplace(pipeline.printer() + 1, symbols.second);
  }
}

// Drops the passes that `lower_module.cpp` has already run, and adds the pass that restores the performance hints that
// `lower_module.cpp` recorded.
void adaptToLoweredModule(Pipeline &pipeline) {
  pipeline.takeWholeModulePasses();
  if (auto hintPass = pipeline.find(perfHintPass); hintPass != pipeline.passes.end())
    pipeline.passes.emplace(hintPass + 1, createPerfHintRestorer());
}

// Takes the passes of `pipeline`, and wraps each run of copy propagation in the passes of `withNarrowMasks`, which
// speed it up.
Pipeline::Passes takeWithNarrowMasks(Pipeline &pipeline) {
  Pipeline::Passes passes;
  for (std::unique_ptr<Pass> &pass : pipeline.passes) {
    if (pass->getPassID() == &MachineCopyPropagationID) {
      for (Pass *replacement : withNarrowMasks(pass.release()))
        passes.emplace_back(replacement);
    } else {
      passes.push_back(std::move(pass));
    }
  }
  return passes;
}

// Reports to `context` that the pass `name` is not where offlink expects it, and returns false.
bool reportMissingPass(StringRef name, LLVMContext &context) {
  context.emitError("offlink did not find the pass `" + name + "` where it expects it in LLVM's code generator");
  return false;
}

} // namespace

bool checkPassNames(LLVMContext &context) {
  for (StringRef name : {lastWholeModulePass, finalizeISelPass, perfHintPass, resourceUsagePass})
    if (!PassRegistry::getPassRegistry()->getPassInfo(name))
      return reportMissingPass(name, context);
  return true;
}

bool Pipeline::checkHooksForPieces(const TargetMachine &machine, LLVMContext &context) {
  if (!checkPassNames(context))
    return false;
  if (find(finalizeISelPass) == passes.end())
    return reportMissingPass(finalizeISelPass, context);
  // The backend computes performance hints only from -O2 on.
  if (machine.getOptLevel() > CodeGenOptLevel::Less && find(perfHintPass) == passes.end())
    return reportMissingPass(perfHintPass, context);
  if ((*printer())->getPassName() != printerName)
    return reportMissingPass(printerName, context);
  return true;
}

Pass *createCallbackPass(StringRef name, std::function<void(MachineFunction &)> run, std::function<void()> finalize) {
  return new CallbackPass(name, run, finalize);
}

Pipeline::Passes::iterator Pipeline::find(StringRef argument) {
  const PassInfo *info = PassRegistry::getPassRegistry()->getPassInfo(argument);
  if (!info)
    return passes.end();
  return find_if(passes, [&](const auto &pass) { return pass->getPassID() == info->getTypeInfo(); });
}

// Appends an object file to `out`, as the C API would write it, and reports each function's resource usage to `sink`.
// Returns false if the pipeline cannot be built, or lacks a pass that offlink depends on. `schedule` may be null.
//
// For a whole module, `imports` is null. For a piece, `imports` is the JSON of earlier pieces, `exportedFunctions` are
// the functions that later pieces call, and the JSON for those pieces is appended to `exports`.
extern "C" bool OfflinkEmitDescribedObject(LLVMTargetMachineRef machineHandle, LLVMModuleRef moduleHandle,
                                           PassSchedule *schedule, const Text *imports, const Text *exportedFunctions,
                                           size_t exportedCount, void *out, void *exports, void *sink) {
  TargetMachine &machine = *reinterpret_cast<TargetMachine *>(machineHandle);
  Module &module = *unwrap(moduleHandle);
  bool isPiece = imports != nullptr;

  SmallString<0> objectFile;
  raw_svector_ostream stream(objectFile);
  PieceInterface interface;
  Pipeline pipeline;
  // `addPassesToEmitFile` returns true on failure.
  if (machine.addPassesToEmitFile(pipeline, stream, nullptr, CodeGenFileType::ObjectFile))
    return false;

  // An option such as `-stop-after` removes most passes, but not the last pass, so this check holds for whole modules
  // too. No module is cut under such an option.
  if (pipeline.passes.back()->getPassName() != lastPassName)
    return reportMissingPass(lastPassName, module.getContext());
  if (isPiece && !pipeline.checkHooksForPieces(machine, module.getContext()))
    return false;

  bool isLowered = module.getNamedMetadata(loweredMarker);
  if (isLowered)
    adaptToLoweredModule(pipeline);
  if (isPiece) {
    interface.imports = std::move(*cantFail(json::parse(imports->ref())).getAsObject());
    for (const Text &name : ArrayRef(exportedFunctions, exportedCount))
      interface.exportedFunctions.insert(name.ref());
    addPassesForPiece(pipeline, interface);
  }
  // The reporter must run before the last pass, which frees each machine function.
  pipeline.passes.emplace(pipeline.passes.end() - 1, createUsageReporter(sink));

  // The passes for a piece have pointers to one another, which a schedule does not allow.
  bool isWhole = !isPiece && !isLowered;
  runCodeGenPasses(takeWithNarrowMasks(pipeline), module, machine, isWhole ? schedule : nullptr);
  append(out, objectFile);
  append(exports, formatv("{0}", json::Value(std::move(interface.exports))).str());
  return true;
}
