// Lowers a module: runs the part of AMDGPU's code generation that needs the whole module. The rest can then run on
// pieces, the smaller modules into which offlink cuts a large one.
//
// A module that is large enough to cut is lowered whether or not it is then cut, so the backend gets the same IR with
// and without cutting.

#include "../shards/skeleton.h"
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

// The module and call graph passes that may run on a piece, since their result for a function does not depend on the
// bodies of other functions. A module is not lowered if any other module or call graph pass, apart from the hint pass,
// comes after `lastWholeModulePass`.
constexpr StringLiteral passesSafeForPieces[] = {
    "DummyCGSCCPass",          "amdgpu-annotate-kernel-features", "amdgpu-lower-buffer-fat-pointers",
    "amdgpu-lower-intrinsics", "amdgpu-preload-kernel-arguments",
};

// The *performance hints*: the attributes by which the *hint pass*, `amdgpu-perf-hint`, lets the scheduler trade
// occupancy for latency.
constexpr StringLiteral perfHints[] = {"amdgpu-memory-bound", "amdgpu-wave-limiter"};
// The attribute that lists the hints that a function got in the whole module, which has the bodies of its callees.
constexpr char recordedHintsAttribute[] = "offlink-perf-hints";

// The attribute that lists the hints that a function got in its shard, even if it has no callee.
constexpr char hintsInShardAttribute[] = "offlink-perf-hints-in-shard";

// What a module that is lowered holds. `LoweredContents` in `pieces.rs` describes each, and has the same numbers.
enum class Contents : unsigned { Slice = 0, Shard = 1, Skeletons = 2 };

// Pairs of a function's name and one of its hints.
using HintsByName = std::set<std::pair<std::string, StringRef>>;

// Returns whether `pass` runs on a whole module, or on a component of its call graph.
bool isInterprocedural(Pass &pass) {
  return (pass.getPassKind() == PT_Module && !pass.getAsImmutablePass()) || pass.getPassKind() == PT_CallGraphSCC;
}

// Returns whether `pass` gives a function the same code in a piece as in the whole module. The hint pass does, thanks
// to `PerfHintRestorer`.
bool isSafeForPieces(Pass &pass) {
  if (!isInterprocedural(pass))
    return true;
  const PassInfo *info = PassRegistry::getPassRegistry()->getPassInfo(pass.getPassID());
  if (!info)
    return false;
  return info->getPassArgument() == perfHintPass || is_contained(passesSafeForPieces, info->getPassArgument());
}

// Returns whether `function` directly calls another function that the module defines.
bool callsAnotherDefinition(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    if (!call)
      continue;
    Function *callee = call->getCalledFunction();
    if (callee && callee != &function && !callee->isDeclaration())
      return true;
  }
  return false;
}

// Returns the performance hints that the functions of `module` have.
HintsByName collectPerfHints(Module &module) {
  HintsByName hints;
  for (Function &function : module)
    for (StringRef hint : perfHints)
      if (function.hasFnAttribute(hint))
        hints.emplace(function.getName(), hint);
  return hints;
}

// Records in an attribute the hints that each caller has after the hint pass, and then removes from every function the
// hints that it did not have before that pass (`originalHints`).
//
// The hint pass adds the costs of a function's callees to the function's own cost, and a piece lacks the bodies of
// those callees. So a caller keeps the hints that it has in the whole module. A function that calls no other definition
// gets its hints later, from the IR that instruction selection sees, as in `llc`.
void recordPerfHints(Module &module, const HintsByName &originalHints, Contents contents) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    SmallVector<StringRef> hints;
    for (StringRef hint : perfHints) {
      if (function.hasFnAttribute(hint))
        hints.push_back(hint);
      if (!originalHints.count({function.getName().str(), hint}))
        function.removeFnAttr(hint);
    }
    if (callsAnotherDefinition(function))
      function.addFnAttr(recordedHintsAttribute, join(hints, ","));
    if (contents == Contents::Shard)
      function.addFnAttr(hintsInShardAttribute, join(hints, ","));
  }
}

// Records the hints of each skeleton that calls into another shard. The costs behind a hint cannot be carried from
// shard to shard, so such a function has a hint only if it had it in its own shard and those callees have it too. A
// hint is a ratio of sums, so the function would then also have the hint in the whole module.
void combinePerfHintsOfShards(Module &module) {
  auto attributeText = [](const Function &function, StringRef name) {
    return function.getFnAttribute(name).getValueAsString();
  };
  CallGraph graph(module);
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component)
    for (CallGraphNode *node : *component) {
      Function *caller = node->getFunction();
      if (!caller || caller->isDeclaration())
        continue;
      SmallVector<StringRef> hints;
      attributeText(*caller, hintsInShardAttribute).split(hints, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
      for (CallGraphNode *calleeNode : make_second_range(*node)) {
        Function *callee = calleeNode->getFunction();
        if (!callee || callee->isDeclaration() ||
            attributeText(*callee, shardAttribute) == attributeText(*caller, shardAttribute))
          continue;
        erase_if(hints, [&](StringRef hint) { return !attributeText(*callee, hintsInShardAttribute).contains(hint); });
      }
      std::string combined = join(hints, ",");
      caller->addFnAttr(hintsInShardAttribute, combined);
      if (callsAnotherDefinition(*caller))
        caller->addFnAttr(recordedHintsAttribute, combined);
    }
}

// Replaces a function's hints with those that `recordPerfHints` recorded, if it recorded any.
struct PerfHintRestorer : FunctionPass {
  static inline char ID;
  PerfHintRestorer() : FunctionPass(ID) {}

  StringRef getPassName() const override { return "Restore the performance hints of callers"; }
  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnFunction(Function &function) override {
    Attribute recorded = function.getFnAttribute(recordedHintsAttribute);
    if (!recorded.isValid())
      return false;
    for (StringRef hint : perfHints) {
      if (recorded.getValueAsString().contains(hint))
        function.addFnAttr(hint, "true");
      else
        function.removeFnAttr(hint);
    }
    return true;
  }
};

// Makes the backend enter each cycle of the call graph at the same function in a piece as in the whole module.
//
// The backend walks the call graph from the functions that are visible outside the module, in their order. The function
// at which the walk enters a cycle decides the order in which the cycle's functions are compiled. That order changes
// the code, since a caller knows the registers only of the callees that were compiled before it. So the function at
// which the walk of the whole module enters each cycle is added to `llvm.compiler.used`, and moved to the start of the
// module.
void pinEntriesOfCycles(Module &module) {
  CallGraph graph(module);
  SmallVector<GlobalValue *> entries;
  // `scc_iterator` puts last in each component the function at which it entered the component.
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

Pass *createPerfHintRestorer() { return new PerfHintRestorer(); }

Pipeline::Passes Pipeline::takeWholeModulePasses() {
  Passes taken;
  auto last = find(lastWholeModulePass);
  if (last == passes.end())
    return taken;

  for (std::unique_ptr<Pass> &pass : make_range(passes.begin(), last + 1))
    if (isInterprocedural(*pass))
      taken.push_back(std::move(pass));
  erase(passes, nullptr);
  return taken;
}

extern "C" {

// Runs the passes that need the whole module, and marks the module as lowered. Returns false, with the module
// unchanged, if the rest of the pipeline is not known to be safe for pieces.
//
// A shard gets all those passes but the layout of LDS, and is not marked. Its skeletons later get all but the hint
// pass.
bool OfflinkLowerModule(LLVMTargetMachineRef machineHandle, LLVMModuleRef moduleHandle, Contents contents) {
  TargetMachine &machine = *reinterpret_cast<TargetMachine *>(machineHandle);
  Module &module = *unwrap(moduleHandle);

  raw_null_ostream nullStream;
  // The passes that are left in the pipeline refer to immutable ones in the manager, and must be destroyed first. So
  // `pipeline` is declared after `manager`.
  legacy::PassManager manager;
  Pipeline pipeline;
  // `addPassesToEmitFile` returns true on failure.
  if (machine.addPassesToEmitFile(pipeline, nullStream, nullptr, CodeGenFileType::Null))
    return false;
  if (!checkPassNames(module.getContext()))
    return false;

  Pipeline::Passes wholeModulePasses = pipeline.takeWholeModulePasses();
  if (wholeModulePasses.empty() || !all_of(make_pointee_range(pipeline.passes), isSafeForPieces))
    return false;
  if (contents == Contents::Shard)
    wholeModulePasses.pop_back();
  auto hintPass = pipeline.find(perfHintPass);
  if (hintPass != pipeline.passes.end() && contents != Contents::Skeletons)
    wholeModulePasses.push_back(std::move(*hintPass));

  // The immutable passes hold information that the others ask for, such as the target's configuration. `pass` is null
  // where the hint pass was moved out.
  for (std::unique_ptr<Pass> &pass : pipeline.passes)
    if (pass && pass->getAsImmutablePass())
      manager.add(pass.release());
  for (std::unique_ptr<Pass> &pass : wholeModulePasses)
    manager.add(pass.release());

  HintsByName originalHints = collectPerfHints(module);
  manager.run(module);
  if (contents == Contents::Skeletons)
    combinePerfHintsOfShards(module);
  else
    recordPerfHints(module, originalHints, contents);
  if (contents != Contents::Shard)
    module.getOrInsertNamedMetadata(loweredMarker);
  return true;
}

// Records in the IR what the backend would conclude from the whole call graph: where the backend enters each cycle, and
// which functions do not have to save callee-saved registers. The module must be lowered, and have no dead function.
void OfflinkRecordCallGraphFacts(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  pinEntriesOfCycles(module);
  for (Function &function : module)
    if (!function.isDeclaration() && TargetFrameLowering::isSafeForNoCSROpt(function))
      function.addFnAttr(noCalleeSavesAttribute);
}

// Returns whether each call to a known function is an edge of LLVM's call graph, and leads to a definition or an
// intrinsic.
bool OfflinkCallsOnlyDefinitions(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    for (Instruction &instruction : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&instruction);
      if (!call)
        continue;
      auto *callee = dyn_cast<Function>(call->getCalledOperand()->stripPointerCasts());
      if (!callee || callee->isIntrinsic())
        continue;
      // `getCalledFunction` is null for a call through a cast, or with another type than the function's.
      if (callee->isDeclarationForLinker() || callee != call->getCalledFunction())
        return false;
    }
  return true;
}
}
