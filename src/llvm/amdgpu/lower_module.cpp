// Runs the part of AMDGPU's code generation that needs the whole module, so that the rest can run on pieces.
//
// A module that is large enough to cut takes this step whether or not it is then cut. So both ways compile the same IR.

#include "codegen.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <set>

using namespace llvm;

namespace {

// The later passes that LLVM declares as module or call graph passes, and whose result for a function does not depend
// on the bodies of other functions. A pipeline with any other such pass is not run on pieces.
constexpr StringLiteral passesSafeForPieces[] = {
    "DummyCGSCCPass",          "amdgpu-annotate-kernel-features", "amdgpu-lower-buffer-fat-pointers",
    "amdgpu-lower-intrinsics", "amdgpu-preload-kernel-arguments",
};

// The attributes by which the hint pass lets the scheduler trade occupancy for latency.
constexpr StringLiteral perfHints[] = {"amdgpu-memory-bound", "amdgpu-wave-limiter"};
// Lists the hints that a function got while the bodies of its callees were in sight.
constexpr char settledHintsAttribute[] = "offlink-perf-hints";

// Pairs of a function's name and one of its hints.
using HintsByName = std::set<std::pair<std::string, StringRef>>;

bool seesSeveralFunctions(Pass &pass) {
  return (pass.getPassKind() == PT_Module && !pass.getAsImmutablePass()) || pass.getPassKind() == PT_CallGraphSCC;
}

bool isSafeForPieces(Pass &pass) {
  if (!seesSeveralFunctions(pass))
    return true;
  const PassInfo *info = PassRegistry::getPassRegistry()->getPassInfo(pass.getPassID());
  return info && (info->getPassArgument() == perfHintPass || is_contained(passesSafeForPieces, info->getPassArgument()));
}

bool callsAnotherDefinition(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction))
      if (Function *callee = call->getCalledFunction(); callee && callee != &function && !callee->isDeclaration())
        return true;
  return false;
}

// The hint pass adds the costs of a function's callees to its own, and a piece lacks their bodies. So a caller keeps the
// hints that it has now. A leaf gets its hints later, from the IR that instruction selection sees, as in `llc`.
void settlePerfHints(Module &module, const HintsByName &statedHints) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    SmallVector<StringRef> given;
    for (StringRef hint : perfHints) {
      if (function.hasFnAttribute(hint))
        given.push_back(hint);
      if (!statedHints.count({function.getName().str(), hint}))
        function.removeFnAttr(hint);
    }
    if (callsAnotherDefinition(function))
      function.addFnAttr(settledHintsAttribute, join(given, ","));
  }
}

struct PerfHintRestorer : FunctionPass {
  static inline char ID;
  PerfHintRestorer() : FunctionPass(ID) {}

  StringRef getPassName() const override { return "Restore the performance hints of callers"; }
  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnFunction(Function &function) override {
    Attribute settled = function.getFnAttribute(settledHintsAttribute);
    if (!settled.isValid())
      return false;
    for (StringRef hint : perfHints) {
      if (settled.getValueAsString().contains(hint))
        function.addFnAttr(hint, "true");
      else
        function.removeFnAttr(hint);
    }
    return true;
  }
};

// The backend walks the call graph from the functions that are visible outside the module, in their order. Where it
// enters a cycle decides which of the cycle's functions know the registers of which. So each cycle gets a visible
// function at the start of the module, and is entered there in a piece too.
void fixEntriesOfCycles(Module &module) {
  CallGraph graph(module);
  SmallVector<GlobalValue *> entries;
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component)
    if (component->size() > 1)
      entries.push_back(component->back()->getFunction());
  if (entries.empty())
    return;
  appendToCompilerUsed(module, entries);
  for (GlobalValue *entry : reverse(entries))
    module.getFunctionList().splice(module.begin(), module.getFunctionList(), cast<Function>(entry)->getIterator());
}

} // namespace

Pass *restorePerfHintsAfterAnalysis() { return new PerfHintRestorer(); }

Pipeline::Passes Pipeline::takeWholeModulePasses() {
  Passes taken;
  auto last = find(lastWholeModulePass);
  if (last == passes.end())
    return taken;
  for (std::unique_ptr<Pass> &pass : make_range(passes.begin(), last + 1))
    if (seesSeveralFunctions(*pass))
      taken.push_back(std::move(pass));
  erase(passes, nullptr);
  return taken;
}

extern "C" {

// Returns false, with the module unchanged, if the rest of the pipeline is not known to be safe for pieces.
bool OfflinkLowerModule(LLVMTargetMachineRef machine, LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  raw_null_ostream nowhere;
  // The passes that are left in the pipeline refer to immutable ones in the manager, and must be destroyed first.
  legacy::PassManager manager;
  Pipeline pipeline;
  if (reinterpret_cast<TargetMachine *>(machine)->addPassesToEmitFile(pipeline, nowhere, nullptr, CodeGenFileType::Null))
    return false;
  if (!checkPassNames(module.getContext()))
    return false;
  Pipeline::Passes wholeModulePasses = pipeline.takeWholeModulePasses();
  if (wholeModulePasses.empty() || !all_of(make_pointee_range(pipeline.passes), isSafeForPieces))
    return false;
  if (auto hints = pipeline.find(perfHintPass); hints != pipeline.passes.end())
    wholeModulePasses.push_back(std::move(*hints));

  for (std::unique_ptr<Pass> &pass : pipeline.passes)
    if (pass && pass->getAsImmutablePass())
      manager.add(pass.release());
  for (std::unique_ptr<Pass> &pass : wholeModulePasses)
    manager.add(pass.release());

  HintsByName statedHints;
  for (Function &function : module)
    for (StringRef hint : perfHints)
      if (function.hasFnAttribute(hint))
        statedHints.emplace(function.getName(), hint);
  manager.run(module);
  settlePerfHints(module, statedHints);
  module.getOrInsertNamedMetadata(loweredMarker);
  return true;
}

// For a lowered module that has no dead function. Records what the backend would conclude from all of its calls.
void OfflinkRecordCallGraphFacts(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  fixEntriesOfCycles(module);
  for (Function &function : module)
    if (!function.isDeclaration() && TargetFrameLowering::isSafeForNoCSROpt(function))
      function.addFnAttr(noCalleeSavesAttribute);
}

// Whether each call to a known function is an edge of LLVM's call graph, and leads to a definition or an intrinsic.
bool OfflinkCallsOnlyDefinitions(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    for (Instruction &instruction : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&instruction);
      auto *callee = call ? dyn_cast<Function>(call->getCalledOperand()->stripPointerCasts()) : nullptr;
      if (callee && !callee->isIntrinsic() && (callee->isDeclarationForLinker() || callee != call->getCalledFunction()))
        return false;
    }
  return true;
}
}
