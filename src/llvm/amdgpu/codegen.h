// What the files of this folder share. Together they make AMDGPU's backend give the pieces of a module the code, the
// descriptors and the metadata that it gives the whole module.
//
// The backend looks beyond one function in four ways:
//
// - It starts with passes over the whole module, and estimates from a function's callees whether the function is
//   memory bound. `lower_module.cpp` runs both before the module is cut.
// - A caller keeps values in the registers that its callees leave alone (IPRA). `register_masks.cpp` carries the masks.
// - It adds the registers and stack of callees to those of a kernel. From LLVM 20 on the assembler does that, with the
//   symbols that `resource_symbols.cpp` carries. LLVM 19 has a module pass for it, which `stand_ins.cpp` supplies.
// - It compiles the functions of a cycle in the order in which it meets them. `lower_module.cpp` fixes that order.
//
// A piece hands all this to later pieces as JSON, in the form of Rust's `CalleeUsage`.

#pragma once

#include "../shim.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Support/JSON.h"

// Marks a module on which the passes over the whole module have run.
inline constexpr llvm::StringLiteral loweredMarker = "offlink.lowered";
// Marks a function that saves no callee-saved register, since its callers all know which registers it uses.
inline constexpr llvm::StringLiteral noCalleeSavesAttribute = "offlink-no-callee-saves";

// The pipeline starts with module passes that inline, expand variadic functions and lay out LDS. This is the last one.
inline constexpr llvm::StringLiteral lastWholeModulePass = "amdgpu-lower-module-lds";
inline constexpr llvm::StringLiteral endOfSelectionPass = "finalize-isel";
inline constexpr llvm::StringLiteral perfHintPass = "amdgpu-perf-hint";
inline constexpr llvm::StringLiteral resourceUsagePass = "amdgpu-resource-usage";

// Returns whether LLVM has a pass of each of the names above. Otherwise it reports an error to `context`.
bool checkPassNames(llvm::LLVMContext &context);

// The passes of code generation in their order, before any pass manager has them.
class Pipeline : public llvm::legacy::PassManagerBase {
public:
  using Passes = std::vector<std::unique_ptr<llvm::Pass>>;
  Passes passes;

  void add(llvm::Pass *pass) override { passes.emplace_back(pass); }

  // `argument` is the name that `llc -debug-pass=Arguments` prints. Gives the end if there is no such pass.
  Passes::iterator find(llvm::StringRef argument);

  // The AsmPrinter is followed only by the pass that frees each machine function.
  Passes::iterator printer() { return passes.end() - 2; }

  // Returns whether the pipeline has the passes at which pieces hook in. Otherwise it reports an error to `context`.
  bool checkHooksForPieces(const llvm::TargetMachine &machine, llvm::LLVMContext &context);

  // Removes the passes that `lower_module.cpp` runs on the whole module, and returns them.
  Passes takeWholeModulePasses();
};

// A machine function pass that changes no instruction. `finish` runs after the last function, in the reverse order of
// the passes.
llvm::Pass *createMachineStep(llvm::StringRef name, std::function<void(llvm::MachineFunction &)> run,
                              std::function<void()> finish = [] {});

// Empty for a call through a pointer, and null for a call to a symbol that the module lacks.
std::optional<const llvm::GlobalObject *> calleeOf(const llvm::MachineInstr &call);

// The bytes of a function's own frame, with what realigning it may take.
uint64_t frameBytes(const llvm::MachineFunction &function);

// The calls between one piece and the other pieces of its module.
struct PieceInterface {
  // What earlier pieces said of their functions.
  llvm::json::Object imports;
  // The functions of this piece that later pieces call.
  llvm::StringSet<> entries;
  // What this piece says to later pieces.
  llvm::json::Object exports;
};

// Follows the hint pass in a lowered module, and gives each caller the hints that it had in the whole module.
llvm::Pass *restorePerfHintsAfterAnalysis();
// Follows the AsmPrinter, and describes each function to `sink`.
llvm::Pass *observeAfterPrinter(void *sink);

// The passes to run in place of `copyPropagation`. `../workarounds/amdgpu/call_masks.cpp` says why.
std::array<llvm::Pass *, 3> withNarrowMasks(llvm::Pass *copyPropagation);

// Two passes that share state, for two places in the pipeline.
struct PassPair {
  llvm::Pass *first, *second;
};

// The first pass follows instruction selection, and the second precedes the AsmPrinter.
PassPair carryRegisterMasks(PieceInterface &crossings, RegisterUsagePass &usage);
// The passes go on either side of the AsmPrinter.
PassPair carryResourceSymbols(PieceInterface &crossings);
// Both passes precede the AsmPrinter. LLVM schedules its resource usage analysis between them.
PassPair carryStandIns(PieceInterface &crossings);
