// Declares what the files of this directory share.
//
// offlink may cut a large optimized module into *pieces*: smaller modules of a few functions each, whose code is
// generated separately, callees before callers. These files make the AMDGPU backend give the pieces the same code,
// kernel descriptors and metadata that it would give the whole module.
//
// That takes work because the backend looks beyond one function in four ways:
//
// - It starts with passes over the whole module. A later pass estimates from a function's callees whether the function
//   is memory bound, and records that in attributes, the *performance hints*. `lower_module.cpp` runs all these passes
//   before the module is cut, which leaves the module *lowered*.
// - A caller keeps values in the registers that its callees preserve (interprocedural register allocation). A
//   function's *register mask* lists those registers, and `register_masks.cpp` passes the masks from piece to piece.
// - It adds the resource usage (registers and stack size) of callees to that of a kernel. From LLVM 20 on the assembler
//   does that, with symbols that `resource_symbols.cpp` passes from piece to piece. LLVM 19 adds them in a module
//   pass, for which `stand_ins.cpp` rebuilds an outline of each callee in the kernel's piece.
// - It compiles the functions of a call graph cycle in the order in which it meets them. `lower_module.cpp` pins that
//   order.
//
// A piece exports its register masks and resource usage to later pieces as JSON, in the form of Rust's `CalleeUsage`.

#pragma once

#include "../pass_schedule.h"
#include "../shim.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/Support/JSON.h"

// The named metadata that marks a module as lowered.
inline constexpr llvm::StringLiteral loweredMarker = "offlink.lowered";
// Marks a function that saves no callee-saved register, since its callers all know which registers the function uses.
inline constexpr llvm::StringLiteral noCalleeSavesAttribute = "offlink-no-callee-saves";

// The pipeline starts with module passes that inline, expand variadic functions and lay out LDS, the memory that a
// workgroup shares. This is the last of those passes.
inline constexpr llvm::StringLiteral lastWholeModulePass = "amdgpu-lower-module-lds";
// The last pass of instruction selection.
inline constexpr llvm::StringLiteral finalizeISelPass = "finalize-isel";
// The pass that sets the performance hints.
inline constexpr llvm::StringLiteral perfHintPass = "amdgpu-perf-hint";
// The analysis that finds each function's resource usage.
inline constexpr llvm::StringLiteral resourceUsagePass = "amdgpu-resource-usage";

// Returns whether LLVM has registered a pass of each of the four names above, and reports an error to `context` if not.
// LLVM registers some passes only when it builds its first pipeline, so build a pipeline before calling this function.
bool checkPassNames(llvm::LLVMContext &context);

// The passes of the AMDGPU backend.
class Pipeline : public PassList {
public:
  // Returns the first pass for which `llc -debug-pass=Arguments` prints `argument`, or `passes.end()`.
  Passes::iterator find(llvm::StringRef argument);

  // Returns the AsmPrinter, which is followed only by the pass that frees each machine function.
  Passes::iterator printer() { return passes.end() - 2; }

  // Returns whether the pipeline has each of LLVM's passes next to which offlink inserts a pass for a piece, and
  // reports an error to `context` if not.
  bool checkHooksForPieces(const llvm::TargetMachine &machine, llvm::LLVMContext &context);

  // Removes and returns the module and call graph passes up to `lastWholeModulePass`, if the pipeline has that pass.
  Passes takeWholeModulePasses();
};

// Creates a machine function pass that preserves all analyses and calls `run` on each function. The pass calls
// `finalize` after the last function. A pass manager finalizes its passes in reverse order, so the `finalize` of a
// later pass runs first.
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

// Returns `copyPropagation` between a pass that narrows the register masks of calls and a pass that restores them. That
// saves compile time, as `../workarounds/amdgpu/call_masks.cpp` explains.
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
