// Declares the workarounds that act just before or after one of the optimizer's passes.
//
// Pass instrumentation knows a pass only by the name of its class, so a hook would silently stop running if LLVM
// renamed the class. Call `checkThatItRan` after the pipeline: it reports an error to the module's context if the hook
// missed its pass, and does nothing for a hook that was not installed. A hook must live until its pipeline has run.

#pragma once

#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"

// Makes the LDS lowering pass see the targets of indirect calls. That pass lays out LDS, the memory that the threads of
// an AMDGPU workgroup share. `amdgpu/lds_behind_pointers.cpp` says why.
class LDSLoweringHook {
  llvm::Module &module;
  // The temporary functions that call those targets directly. They exist only while the pass runs.
  std::vector<llvm::Function *> stubs;
  // Whether the module's LDS was not yet lowered at `install`, and the hook has not seen the pass run since.
  bool isWaitingForPass = false;

public:
  explicit LDSLoweringHook(llvm::Module &module) : module(module) {}
  void install(llvm::PassInstrumentationCallbacks &callbacks);
  void checkThatItRan() const;
};

// Widens the `memory` attributes of functions before each run of `openmp-opt`, so that the pass deletes no call that
// writes to a global. `openmp/argument_memory.cpp` says why.
class OpenMPOptHook {
  llvm::Module &module;
  // Whether the pipeline is known to have the pass, and the hook has not yet seen the pass run or be skipped.
  bool isWaitingForPass = false;

public:
  explicit OpenMPOptHook(llvm::Module &module) : module(module) {}
  void install(llvm::PassInstrumentationCallbacks &callbacks, llvm::StringRef pipeline);
  void checkThatItRan() const;
};
