// Generates the code of an AMDGPU module or of one piece of it: LLVM's own pipeline, with offlink's passes put in.

#include "codegen.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"

using namespace llvm;

namespace {

// The last two passes of the pipeline. They have no argument to be found by.
constexpr StringLiteral printerName = "AMDGPU Assembly Printer";
constexpr StringLiteral lastPassName = "Free MachineFunction";

class MachineStep : public MachineFunctionPass {
  StringRef name;
  std::function<void(MachineFunction &)> run;
  std::function<void()> finish;

public:
  static inline char ID;
  MachineStep(StringRef name, std::function<void(MachineFunction &)> run, std::function<void()> finish)
      : MachineFunctionPass(ID), name(name), run(run), finish(finish) {}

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
    finish();
    return false;
  }
};

bool sumsResourcesInModulePass() {
  std::unique_ptr<Pass> analysis(PassRegistry::getPassRegistry()->getPassInfo(resourceUsagePass)->createPass());
  return analysis->getPassKind() == PT_Module;
}

void addPassesForPiece(Pipeline &pipeline, PieceInterface &interface) {
  auto &passes = pipeline.passes;
  auto *usage = new RegisterUsagePass();
  passes.emplace(passes.begin(), usage);
  PassPair masks = carryRegisterMasks(interface, *usage);
  passes.emplace(pipeline.find(endOfSelectionPass) + 1, masks.first);
  passes.emplace(pipeline.printer(), masks.second);
  if (sumsResourcesInModulePass()) {
    PassPair standIns = carryStandIns(interface);
    passes.emplace(pipeline.printer(), standIns.first);
    passes.emplace(pipeline.printer(), standIns.second);
  } else {
    PassPair symbols = carryResourceSymbols(interface);
    passes.emplace(pipeline.printer(), symbols.first);
    passes.emplace(pipeline.printer() + 1, symbols.second);
  }
}

// Reports that a hook has lost its pass, and returns false.
bool reportMissingPass(StringRef name, LLVMContext &context) {
  context.emitError("offlink did not find the pass `" + name + "` where it expects it in LLVM's code generator");
  return false;
}

} // namespace

bool checkPassNames(LLVMContext &context) {
  for (StringRef name : {lastWholeModulePass, endOfSelectionPass, perfHintPass, resourceUsagePass})
    if (!PassRegistry::getPassRegistry()->getPassInfo(name))
      return reportMissingPass(name, context);
  return true;
}

bool Pipeline::checkHooksForPieces(const TargetMachine &machine, LLVMContext &context) {
  if (!checkPassNames(context))
    return false;
  if (find(endOfSelectionPass) == passes.end())
    return reportMissingPass(endOfSelectionPass, context);
  if (machine.getOptLevel() > CodeGenOptLevel::Less && find(perfHintPass) == passes.end())
    return reportMissingPass(perfHintPass, context);
  if ((*printer())->getPassName() != printerName)
    return reportMissingPass(printerName, context);
  return true;
}

Pass *createMachineStep(StringRef name, std::function<void(MachineFunction &)> run, std::function<void()> finish) {
  return new MachineStep(name, run, finish);
}

Pipeline::Passes::iterator Pipeline::find(StringRef argument) {
  const PassInfo *info = PassRegistry::getPassRegistry()->getPassInfo(argument);
  return find_if(passes, [&](const auto &pass) { return info && pass->getPassID() == info->getTypeInfo(); });
}

// Writes an object as the C API does, and describes each of its functions to `sink`.
// For a piece, `imports` and what is appended to `exports` are JSON. For a whole module `imports` is null.
extern "C" bool OfflinkEmitDescribedObject(LLVMTargetMachineRef machine, LLVMModuleRef handle, const Text *imports,
                                    const Text *entries, size_t entryCount, void *out, void *exports, void *sink) {
  Module &module = *unwrap(handle);
  SmallString<0> code;
  raw_svector_ostream stream(code);
  PieceInterface interface;
  legacy::PassManager manager;
  Pipeline pipeline;
  auto &passes = pipeline.passes;
  if (reinterpret_cast<TargetMachine *>(machine)->addPassesToEmitFile(pipeline, stream, nullptr, CodeGenFileType::ObjectFile))
    return false;

  if (passes.back()->getPassName() != lastPassName)
    return reportMissingPass(lastPassName, module.getContext());
  if (imports && !pipeline.checkHooksForPieces(*reinterpret_cast<TargetMachine *>(machine), module.getContext()))
    return false;

  if (module.getNamedMetadata(loweredMarker)) {
    pipeline.takeWholeModulePasses();
    if (auto hints = pipeline.find(perfHintPass); hints != passes.end())
      passes.emplace(hints + 1, restorePerfHintsAfterAnalysis());
  }
  if (imports) {
    interface.imports = std::move(*cantFail(json::parse(imports->ref())).getAsObject());
    for (const Text &entry : ArrayRef(entries, entryCount))
      interface.entries.insert(entry.ref());
    addPassesForPiece(pipeline, interface);
  }
  passes.emplace(passes.end() - 1, observeAfterPrinter(sink));

  for (std::unique_ptr<Pass> &pass : passes) {
    if (pass->getPassID() == &MachineCopyPropagationID) {
      for (Pass *step : withNarrowMasks(pass.release()))
        manager.add(step);
    } else {
      manager.add(pass.release());
    }
  }
  manager.run(module);
  append(out, code);
  append(exports, formatv("{0}", json::Value(std::move(interface.exports))).str());
  return true;
}
