// Declares what the files of this directory share.
//
// offlink may cut a large optimized module into *pieces*: smaller modules of a few functions each, whose code is
// generated separately, callees before callers. These files make the AMDGPU backend give the pieces the same code,
// kernel descriptors and metadata that it would give the whole module.
//
// That takes work because the backend looks beyond one function in four ways:
//
// - It starts with passes over the whole module, and estimates from a function's callees whether the function is
//   memory bound. `lower_module.cpp` runs both before the module is cut, which leaves the module *lowered*.
// - A caller keeps values in the registers that its callees preserve (IPRA). `register_masks.cpp` passes the register
//   masks from piece to piece.
// - It adds the resource usage (registers and stack size) of callees to that of a kernel. From LLVM 20 on the assembler
//   does that, with symbols that `resource_symbols.cpp` passes from piece to piece. LLVM 19 has a module pass for it,
//   to which `stand_ins.cpp` shows the callees.
// - It compiles the functions of a call graph cycle in the order in which it meets them. `lower_module.cpp` pins that
//   order.
//
// A piece exports all this to later pieces as JSON, in the form of Rust's `CalleeUsage`.

#pragma once

#include "../shim.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Support/JSON.h"

// The named metadata that marks a module as lowered.
inline constexpr llvm::StringLiteral loweredMarker = "offlink.lowered";
// Marks a function that saves no callee-saved register, since its callers all know which registers it uses.
inline constexpr llvm::StringLiteral noCalleeSavesAttribute = "offlink-no-callee-saves";

// The pipeline starts with module passes that inline, expand variadic functions and lay out LDS. This is the last one.
inline constexpr llvm::StringLiteral lastWholeModulePass = "amdgpu-lower-module-lds";
inline constexpr llvm::StringLiteral finalizeISelPass = "finalize-isel";
inline constexpr llvm::StringLiteral perfHintPass = "amdgpu-perf-hint";
inline constexpr llvm::StringLiteral resourceUsagePass = "amdgpu-resource-usage";

// Returns whether LLVM has registered a pass of each of the four names above, and reports an error to `context` if not.
// LLVM registers some passes only when it builds its first pipeline, so build one before calling this function.
bool checkPassNames(llvm::LLVMContext &context);

// Collects the passes of code generation in their order, so that they can be edited before a pass manager gets them.
class Pipeline : public llvm::legacy::PassManagerBase {
public:
  using Passes = std::vector<std::unique_ptr<llvm::Pass>>;
  Passes passes;

  void add(llvm::Pass *pass) override { passes.emplace_back(pass); }

  // Returns the first pass for which `llc -debug-pass=Arguments` prints `argument`, or `passes.end()`.
  Passes::iterator find(llvm::StringRef argument);

  // Returns the AsmPrinter, which is followed only by the pass that frees each machine function.
  Passes::iterator printer() { return passes.end() - 2; }

  // Returns whether the pipeline has each pass beside which a piece inserts its own, and reports an error to `context`
  // if not.
  bool checkHooksForPieces(const llvm::TargetMachine &machine, llvm::LLVMContext &context);

  // Removes and returns the module and call graph passes up to `lastWholeModulePass`, if the pipeline has that pass.
  Passes takeWholeModulePasses();
};

// Creates a machine function pass that preserves all analyses and calls `run` on each function. The pass calls
// `finalize` after the last function. A pass manager finalizes its passes in reverse order.
llvm::Pass *createCallbackPass(llvm::StringRef name, std::function<void(llvm::MachineFunction &)> run,
                               std::function<void()> finalize = [] {});

// Returns the function that `call` names. The result is `nullopt` for an indirect call, and null for a call to a symbol
// that the module lacks.
std::optional<const llvm::GlobalObject *> directCallee(const llvm::MachineInstr &call);

// Returns the size of a function's own stack frame, with the padding that realigning the stack may add.
uint64_t frameBytes(const llvm::MachineFunction &function);

// What one piece exchanges with the other pieces of its module.
struct PieceInterface {
  // What earlier pieces exported about their functions.
  llvm::json::Object imports;
  // The names of the functions of this piece that later pieces call.
  llvm::StringSet<> exportedFunctions;
  // What this piece exports to later pieces.
  llvm::json::Object exports;
};

// Creates the pass that follows `perfHintPass` in a lowered module, and gives each caller the performance hints that it
// had in the whole module.
llvm::Pass *createPerfHintRestorer();

// Creates the pass that follows the AsmPrinter, and reports each function's own resource usage to `sink`.
llvm::Pass *createUsageReporter(void *sink);

// Returns the passes to run in place of `copyPropagation`. `../workarounds/amdgpu/call_masks.cpp` says why.
std::array<llvm::Pass *, 3> withNarrowMasks(llvm::Pass *copyPropagation);

// Two passes that share state, in the order in which they run.
struct PassPair {
  llvm::Pass *first, *second;
};

// Creates the passes of `register_masks.cpp`. The first follows instruction selection, and the second precedes the
// AsmPrinter.
PassPair createRegisterMaskPasses(PieceInterface &interface, RegisterUsagePass &usage);

// Creates the passes of `resource_symbols.cpp`, which go on either side of the AsmPrinter.
PassPair createResourceSymbolPasses(PieceInterface &interface);

// Creates the passes of `stand_ins.cpp`. Both precede the AsmPrinter, and LLVM schedules its resource usage analysis
// between them.
PassPair createStandInPasses(PieceInterface &interface);
