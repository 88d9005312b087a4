// Keeps the code generator's legacy pass manager from one module to the next.
//
// When a pass manager is given a pass, it *schedules* the pass: it creates the analyses that the pass needs, and works
// out when to free each. For the 240 passes of the AMDGPU backend that takes a third as long as compiling a small
// kernel, and the answer is the same for each module.
//
// The code of a module must not depend on earlier modules, and a pass may remember anything. So the manager does not
// hold the passes themselves, but a *slot* for each. Each module brings new passes, which fill the slots for one run.
// That includes instruction selection, register allocation, and the AsmPrinter with its streamer and `MCContext`.
//
// These passes get no slot, and so see many modules:
//
// - Function analyses, and the few transformations that other passes name as a dependency, since the manager must hand
//   out the pass itself. They start anew for each function, as they must within one module. `mayShareAnalyses` has the
//   exceptions.
// - Immutable passes. Those with a table of functions (register masks, argument usage) empty it for each module. Those
//   that describe the runtime library read only the triple and the module flags, for which see `ScheduleKey`.
// - Loop, region and call graph passes, and module passes that need analyses. They hold only their options, but for
//   AMDGPU's performance hints, whose `ValueMap` loses each function when the function is deleted.

#include "pass_schedule.h"
#include "shim.h"

#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"

using namespace llvm;

namespace {

using Passes = PassList::Passes;

AnalysisUsage usageOf(const Pass &pass) {
  AnalysisUsage usage;
  pass.getAnalysisUsage(usage);
  return usage;
}

// Stands in a pass manager for the pass that `occupant` holds during a run. `Kind` is `FunctionPass` or `ModulePass`.
template <class Kind> class Slot : public Kind {
  const std::unique_ptr<Pass> &occupant;
  AnalysisUsage usage;
  // The manager tells a pass where its analyses are just before the pass runs. They stay in those places.
  bool hasRun = false;

protected:
  // Returns the occupant, which then has the analyses of this slot.
  Kind &withAnalyses() {
    if (!std::exchange(hasRun, true))
      for (AnalysisID id : usage.getRequiredSet())
        occupant->getResolver()->addAnalysisImplsPair(id, this->getResolver()->findImplPass(id));
    return static_cast<Kind &>(*occupant);
  }

public:
  static inline char ID;
  explicit Slot(const std::unique_ptr<Pass> &occupant) : Kind(ID), occupant(occupant), usage(usageOf(*occupant)) {}

  StringRef getPassName() const override { return occupant->getPassName(); }
  void getAnalysisUsage(AnalysisUsage &out) const override { out = usage; }
  void releaseMemory() override { occupant->releaseMemory(); }
  bool doFinalization(Module &module) override { return occupant->doFinalization(module); }

  bool doInitialization(Module &module) override {
    // A pass owns its resolver, through which it finds analyses. So the occupant gets a copy.
    occupant->setResolver(new AnalysisResolver(*this->getResolver()));
    return occupant->doInitialization(module);
  }
};

struct FunctionSlot : Slot<FunctionPass> {
  using Slot::Slot;
  bool runOnFunction(Function &function) override { return withAnalyses().runOnFunction(function); }
};

struct ModuleSlot : Slot<ModulePass> {
  using Slot::Slot;
  bool runOnModule(Module &module) override { return withAnalyses().runOnModule(module); }
};

// Returns the IDs that any of `passes` requires, uses or preserves. The manager finds such a pass by its ID.
DenseSet<AnalysisID> namedDependencies(const Passes &passes) {
  DenseSet<AnalysisID> ids;
  for (const std::unique_ptr<Pass> &pass : passes) {
    AnalysisUsage usage = usageOf(*pass);
    for (const auto *list : {&usage.getRequiredSet(), &usage.getUsedSet(), &usage.getPreservedSet()})
      ids.insert(list->begin(), list->end());
  }
  return ids;
}

// Returns a slot for `pass`, or null if the manager must hold the pass itself.
Pass *createSlot(const std::unique_ptr<Pass> &pass, const DenseSet<AnalysisID> &dependencies) {
  if (dependencies.contains(pass->getPassID()) || pass->getAsImmutablePass())
    return nullptr;
  if (pass->getPassKind() == PT_Function)
    return new FunctionSlot(pass);

  // The manager computes a function analysis for a module pass only if it knows the address of that pass.
  AnalysisUsage usage = usageOf(*pass);
  bool needsNoAnalysis = all_of(usage.getRequiredSet(), [](AnalysisID id) { return id == &TargetPassConfig::ID; });
  if (pass->getPassKind() == PT_Module && needsNoAnalysis)
    return new ModuleSlot(pass);
  return nullptr;
}

// Returns whether the analyses forget all about `module` by the end of a run. Those for variable locations, for stack
// protectors and for garbage collection keep pointers into a module that has any of these.
bool mayShareAnalyses(const Module &module) {
  if (module.getNamedMetadata("llvm.dbg.cu"))
    return false;
  return none_of(module, [](const Function &function) {
    return function.getSubprogram() || function.hasStackProtectorFnAttr() || function.hasGC();
  });
}

// What a module must have in common with an earlier one to use its pass manager.
struct ScheduleKey {
  std::vector<AnalysisID> passes;
  // The names of the module flags, and those of their values that are numbers or strings.
  std::string flags;

  ScheduleKey(const Passes &list, const Module &module) {
    for (const std::unique_ptr<Pass> &pass : list)
      passes.push_back(pass->getPassID());

    SmallVector<Module::ModuleFlagEntry> entries;
    module.getModuleFlagsMetadata(entries);
    raw_string_ostream out(flags);
    for (const Module::ModuleFlagEntry &entry : entries) {
      out << entry.Key->getString() << '\0';
      if (auto *number = mdconst::dyn_extract<ConstantInt>(entry.Val))
        out << number->getValue();
      else if (auto *text = dyn_cast<MDString>(entry.Val))
        out << text->getString();
      out << '\0';
    }
  }

  bool operator==(const ScheduleKey &other) const { return passes == other.passes && flags == other.flags; }
};

MachineModuleInfo &moduleInfoOf(const Passes &passes) {
  auto pass = find_if(passes, [](const auto &pass) { return pass->getPassID() == &MachineModuleInfoWrapperPass::ID; });
  return static_cast<MachineModuleInfoWrapperPass &>(**pass).getMMI();
}

// A pass manager with slots.
class SlottedManager {
  // The passes of the module that is being compiled, to which the slots refer. All are null between runs.
  Passes occupants;
  legacy::PassManager manager;
  // Belongs to one of the manager's immutable passes.
  MachineModuleInfo &moduleInfo;

  // Runs the manager, and destroys the occupants while the module still exists.
  void runOccupants(Module &module) {
    manager.run(module);
    // The AsmPrinter refers to the `MCContext` of an earlier pass.
    for (std::unique_ptr<Pass> &pass : reverse(occupants))
      pass.reset();
  }

public:
  // Schedules `passes`, and runs them on `module`.
  SlottedManager(Passes passes, Module &module) : occupants(std::move(passes)), moduleInfo(moduleInfoOf(occupants)) {
    DenseSet<AnalysisID> dependencies = namedDependencies(occupants);
    for (std::unique_ptr<Pass> &pass : occupants) {
      Pass *slot = createSlot(pass, dependencies);
      manager.add(slot ? slot : pass.release());
    }
    runOccupants(module);
  }

  // Runs `passes`, which are of the same kinds as the first module's, on `module`. Those without a slot stay unused.
  void runAgain(Passes passes, Module &module, const TargetMachine &machine) {
    std::move(passes.begin(), passes.end(), occupants.begin());
    // The new AsmPrinter writes to the `MCContext` of the new `MachineModuleInfo`, but the passes get the manager's
    // `MachineModuleInfo`. So that one is constructed again, around the new context.
    MCContext &context = moduleInfoOf(occupants).getContext();
    std::destroy_at(&moduleInfo);
    new (&moduleInfo) MachineModuleInfo(static_cast<const CodeGenMachine *>(&machine), &context);
    runOccupants(module);
  }
};

} // namespace

class PassSchedule {
  std::optional<ScheduleKey> key;
  std::optional<SlottedManager> manager;

public:
  void run(Passes passes, Module &module, const TargetMachine &machine) {
    ScheduleKey newKey(passes, module);
    if (key == newKey) {
      manager->runAgain(std::move(passes), module, machine);
      return;
    }
    key = std::move(newKey);
    manager.emplace(std::move(passes), module);
  }
};

void runCodeGenPasses(Passes passes, Module &module, const TargetMachine &machine, PassSchedule *schedule) {
  if (schedule && mayShareAnalyses(module)) {
    schedule->run(std::move(passes), module, machine);
    return;
  }

  legacy::PassManager manager;
  for (std::unique_ptr<Pass> &pass : passes)
    manager.add(pass.release());
  manager.run(module);
}

extern "C" {

PassSchedule *OfflinkCreatePassSchedule() { return new PassSchedule(); }

void OfflinkDisposePassSchedule(PassSchedule *schedule) { delete schedule; }

// Appends to `out` what LLVMTargetMachineEmitToMemoryBuffer would return. Returns false if the machine cannot emit that
// type of file.
bool OfflinkEmitWithSchedule(LLVMTargetMachineRef machineHandle, LLVMModuleRef moduleHandle, PassSchedule *schedule,
                             bool emitsAssembly, void *out) {
  TargetMachine &machine = *reinterpret_cast<TargetMachine *>(machineHandle);
  Module &module = *unwrap(moduleHandle);
  module.setDataLayout(machine.createDataLayout());

  SmallString<0> file;
  raw_svector_ostream stream(file);
  PassList list;
  CodeGenFileType fileType = emitsAssembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
  // `addPassesToEmitFile` returns true on failure.
  if (machine.addPassesToEmitFile(list, stream, nullptr, fileType))
    return false;
  runCodeGenPasses(std::move(list.passes), module, machine, schedule);
  append(out, file);
  return true;
}
}
