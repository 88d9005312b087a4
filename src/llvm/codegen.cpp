// What LLVM's C API lacks for generating code.

#include "shim.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

struct GeneratedFunction {
  const Function *function;
  uint64_t frameBytes, spillBytes;
  bool frameVaries, callsIndirectly;
  const Text *registers;
  size_t registerCount;
  const GlobalObject *const *callees;
  size_t calleeCount;
  const uint32_t *preserved;
  size_t preservedWords;
};

struct KnownCallee {
  Text name;
  const uint32_t *preserved;
  size_t preservedWords;
};

extern "C" void OfflinkReceiveFunction(void *sink, const GeneratedFunction *function);

namespace {

// Empty for a call through a pointer, and null for one to a symbol that the module lacks.
std::optional<const GlobalObject *> calleeOf(const MachineInstr &call) {
  for (const MachineOperand &operand : call.operands()) {
    if (operand.isSymbol())
      return call.getMF()->getFunction().getParent()->getFunction(operand.getSymbolName());
    if (operand.isGlobal())
      return operand.getGlobal()->getAliaseeObject();
  }
  return std::nullopt;
}

// A slot whose value found room in another register is dead, or on another stack.
uint64_t spillBytes(const MachineFrameInfo &frame) {
  uint64_t bytes = 0;
  for (int slot = frame.getObjectIndexBegin(); slot < frame.getObjectIndexEnd(); ++slot)
    if (!frame.isDeadObjectIndex(slot) && frame.isSpillSlotObjectIndex(slot) && frame.getStackID(slot) == 0)
      bytes += frame.getObjectSize(slot);
  return bytes;
}

// Tells the sink what the finished instructions of each function use.
class Observer : public MachineFunctionPass {
  void *sink;

public:
  static inline char ID;
  explicit Observer(void *sink) : MachineFunctionPass(ID), sink(sink) {}

  StringRef getPassName() const override { return "Observe generated code"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    usage.addRequired<RegisterUsagePass>();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    const TargetRegisterInfo &registerInfo = *function.getSubtarget().getRegisterInfo();
    BitVector used(registerInfo.getNumRegs());
    SmallVector<Text> registers;
    SmallVector<const GlobalObject *> callees;
    bool callsIndirectly = false;
    for (const MachineBasicBlock &block : function)
      for (const MachineInstr &instruction : block.instrs()) {
        if (instruction.isMetaInstruction() || instruction.isBundle())
          continue;
        for (const MachineOperand &operand : instruction.operands())
          if (operand.isReg() && operand.getReg().isPhysical())
            used.set(operand.getReg().id());
        if (!instruction.isCall())
          continue;
        if (std::optional<const GlobalObject *> callee = calleeOf(instruction))
          callees.push_back(*callee);
        else
          callsIndirectly = true;
      }
    for (unsigned number : used.set_bits())
      registers.push_back(StringRef(registerInfo.getName(number)));
    const MachineFrameInfo &frame = function.getFrameInfo();
    uint64_t padding = registerInfo.hasStackRealignment(function) ? frame.getMaxAlign().value() : 0;
    ArrayRef<uint32_t> preserved;
    // A later link may replace any other function.
    if (function.getFunction().isDefinitionExact())
      preserved = registerUsage(getAnalysis<RegisterUsagePass>()).getRegUsageInfo(function.getFunction());
    GeneratedFunction out{&function.getFunction(), frame.getStackSize() + padding, spillBytes(frame),
                          frame.hasVarSizedObjects(), callsIndirectly, registers.data(), registers.size(),
                          callees.data(), callees.size(), preserved.data(), preserved.size()};
    OfflinkReceiveFunction(sink, &out);
    return false;
  }
};

// Tells the register allocator which registers each declared function leaves alone, as if it had just compiled that.
class CalleeIntroducer : public ModulePass {
  ArrayRef<KnownCallee> callees;

public:
  static inline char ID;
  explicit CalleeIntroducer(ArrayRef<KnownCallee> callees) : ModulePass(ID), callees(callees) {}

  StringRef getPassName() const override { return "Introduce known callees"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    usage.addRequired<RegisterUsagePass>();
  }

  bool runOnModule(Module &module) override {
    PhysicalRegisterUsageInfo &usage = registerUsage(getAnalysis<RegisterUsagePass>());
    for (const KnownCallee &callee : callees)
      if (const Function *declared = module.getFunction(callee.name.ref()))
        usage.storeUpdateRegUsageInfo(*declared, {callee.preserved, callee.preservedWords});
    return false;
  }
};

// The usual pipeline, with an observer just before each function's instructions are freed, and a quicker
// copy propagation.
class ObservedPasses : public legacy::PassManager {
  void *sink;

public:
  explicit ObservedPasses(void *sink) : sink(sink) {}

  void add(Pass *pass) override {
    if (pass->getPassName() == "Free MachineFunction")
      PassManager::add(new Observer(sink));
    if (pass->getPassID() != &MachineCopyPropagationID)
      return PassManager::add(pass);
    for (Pass *step : withNarrowMasks(pass))
      PassManager::add(step);
  }
};

} // namespace

extern "C" {

// Writes an object as the C API does, and describes each of its functions to `sink`.
bool OfflinkEmitObserved(LLVMTargetMachineRef machine, LLVMModuleRef module, const KnownCallee *callees,
                         size_t calleeCount, void *out, void *sink) {
  SmallString<0> code;
  raw_svector_ostream stream(code);
  ObservedPasses passes(sink);
  passes.add(new RegisterUsagePass());
  passes.add(new CalleeIntroducer({callees, calleeCount}));
  if (reinterpret_cast<TargetMachine *>(machine)->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
    return false;
  passes.run(*unwrap(module));
  append(out, code);
  return true;
}

void OfflinkUseInitArray(LLVMTargetMachineRef machine) {
  reinterpret_cast<TargetMachine *>(machine)->Options.UseInitArray = true;
}

// Code generation copies each function's floating-point attributes to the machine, where the optimizer reads them too.
void OfflinkResetOptions(LLVMTargetMachineRef machine) {
  LLVMContext context;
  std::unique_ptr<Function> plain(
      Function::Create(FunctionType::get(Type::getVoidTy(context), false), GlobalValue::ExternalLinkage, 0));
  reinterpret_cast<TargetMachine *>(machine)->resetTargetOptions(*plain);
}

// Generates code as the C API does, but no later machine function gets the address of one of this module's.
bool OfflinkEmitAtNewAddresses(LLVMTargetMachineRef handle, LLVMModuleRef module, bool assembly, void *out) {
  auto *machine = reinterpret_cast<CodeGenMachine *>(handle);
  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager passes;
  auto *functions = new MachineModuleInfoWrapperPass(machine);
  TargetPassConfig *config = machine->createPassConfig(passes);
  config->setDisableVerify(true);
  passes.add(config);
  passes.add(functions);
  if (config->addISelPasses())
    return false;
  config->addMachinePasses();
  config->setInitialized();
  auto type = assembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
  if (machine->addAsmPrinter(passes, stream, nullptr, type, functions->getMMI().getContext()))
    return false;
  passes.run(*unwrap(module));
  // Each function gives back all that it holds, but its own bytes stay taken, since their new owner is never freed.
  auto *owner = new MachineModuleInfo(std::move(functions->getMMI()));
  for (Function &function : *unwrap(module))
    if (MachineFunction *generated = owner->getMachineFunction(function))
      generated->~MachineFunction();
  append(out, code);
  return true;
}

bool OfflinkHasFeature(LLVMTargetMachineRef machine, const Text *feature) {
  return reinterpret_cast<TargetMachine *>(machine)->getMCSubtargetInfo()->checkFeatures(feature->ref());
}

bool OfflinkKnowsProcessor(LLVMTargetMachineRef machine, const Text *name) {
  return reinterpret_cast<TargetMachine *>(machine)->getMCSubtargetInfo()->isCPUStringValid(name->ref());
}
}
