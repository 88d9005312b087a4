// Declares the workarounds that act just before or after one of the optimizer's passes.
//
// Pass instrumentation knows a pass only by the name of its class, so a hook would fall silent if LLVM renamed that.
// Call `checkThatItRan` after the pipeline: it reports an error to the module's context if the hook missed its pass,
// and does nothing for a hook that was not installed. A hook must live until its pipeline has run.

#pragma once

#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"

// Shows LDS lowering the targets of indirect calls. `amdgpu/lds_behind_pointers.cpp` says why.
class LDSLoweringHook {
  llvm::Module &module;
  // The functions through which the added calls go while the pass runs.
  std::vector<llvm::Function *> stubs;
  // True from `install` until the pass runs, unless the module's LDS was already lowered.
  bool mustSeeLowering = false;

public:
  explicit LDSLoweringHook(llvm::Module &module) : module(module) {}
  void install(llvm::PassInstrumentationCallbacks &callbacks);
  void checkThatItRan() const;
};

// Widens memory effects before each run of `openmp-opt`. `openmp/argument_memory.cpp` says why.
class OpenMPOptHook {
  llvm::Module &module;
  // True from `install` until the pass runs or is skipped, if the pipeline is known to have the pass.
  bool mustSeePass = false;

public:
  explicit OpenMPOptHook(llvm::Module &module) : module(module) {}
  void install(llvm::PassInstrumentationCallbacks &callbacks, llvm::StringRef pipeline);
  void checkThatItRan() const;
};
