// Declares how the passes of code generation are collected and run. `pass_schedule.cpp` explains the schedule.

#pragma once

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Target/TargetMachine.h"

// Collects the passes of code generation in their order, so that they can be edited before a pass manager gets the
// passes.
class PassList : public llvm::legacy::PassManagerBase {
public:
  using Passes = std::vector<std::unique_ptr<llvm::Pass>>;
  Passes passes;

  void add(llvm::Pass *pass) override { passes.emplace_back(pass); }
};

// A pass manager that is kept from one module to the next, for one target machine.
class PassSchedule;

// Runs `passes`, which `addPassesToEmitFile` of `machine` created, on `module`. A `schedule` makes that faster, and
// does not change the result. `schedule` may be null, and must be null if one of the passes has a pointer to another.
void runCodeGenPasses(PassList::Passes passes, llvm::Module &module, const llvm::TargetMachine &machine,
                      PassSchedule *schedule);
