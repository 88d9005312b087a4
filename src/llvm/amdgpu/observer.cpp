// Reports to Rust each function's own resource usage (registers and stack size) and its calls, as read from its final
// machine instructions. Rust adds these up along the call graph, and compares the sums with the resource usage that the
// linked GPU executable declares for each kernel.

#include "../indirect_calls.h"
#include "codegen.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;

// The layout must match `RawFunction` in `../described_object.rs`, which says what the fields mean.
struct GeneratedFunction {
  const Function *function;
  uint64_t frameBytes, spillBytes;
  bool frameVaries, callsIndirectly;
  const Text *registers;
  size_t registerCount;
  const GlobalObject *const *callees;
  size_t calleeCount;
  uint64_t signature;
  const uint64_t *calledSignatures;
  size_t calledSignatureCount;
};

// Copies `function` into `sink`. Defined in `../described_object.rs`.
extern "C" void OfflinkReceiveFunction(void *sink, const GeneratedFunction *function);

namespace {

// Returns the size of the spill slots that are in memory. A slot whose value was spilled to another register is dead,
// or has a stack ID other than 0, which is the ID of the ordinary stack in memory.
uint64_t spillBytes(const MachineFrameInfo &frame) {
  uint64_t bytes = 0;
  for (int slot = frame.getObjectIndexBegin(); slot < frame.getObjectIndexEnd(); ++slot)
    if (!frame.isDeadObjectIndex(slot) && frame.isSpillSlotObjectIndex(slot) && frame.getStackID(slot) == 0)
      bytes += frame.getObjectSize(slot);
  return bytes;
}

// What the machine instructions of one function refer to.
struct InstructionUses {
  // Indexed by the number of a physical register.
  BitVector registers;
  SmallVector<const GlobalObject *> callees;
  bool callsIndirectly = false;
};

// Returns the physical registers and the callees that the instructions of `function` name.
InstructionUses scanInstructions(const MachineFunction &function) {
  InstructionUses uses;
  uses.registers.resize(function.getSubtarget().getRegisterInfo()->getNumRegs());
  for (const MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block.instrs()) {
      if (instruction.isMetaInstruction() || instruction.isBundle())
        continue;
      for (const MachineOperand &operand : instruction.operands())
        if (operand.isReg() && operand.getReg().isPhysical())
          uses.registers.set(operand.getReg().id());

      if (!instruction.isCall())
        continue;
      if (std::optional<const GlobalObject *> callee = directCallee(instruction))
        uses.callees.push_back(*callee);
      else
        uses.callsIndirectly = true;
    }
  return uses;
}

// Returns the signature hash of each indirect call in `function`.
SmallVector<uint64_t> indirectCallSignatures(const Function &function) {
  SmallVector<uint64_t> signatures;
  for (const Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction); call && call->isIndirectCall())
      signatures.push_back(signatureOf(*call->getFunctionType(), *function.getParent()));
  return signatures;
}

// Passes the resource usage and the calls of `machineFunction` to Rust.
void reportUsage(const MachineFunction &machineFunction, void *sink) {
  const Function &function = machineFunction.getFunction();
  const MachineFrameInfo &frame = machineFunction.getFrameInfo();
  const TargetRegisterInfo &registerInfo = *machineFunction.getSubtarget().getRegisterInfo();
  InstructionUses uses = scanInstructions(machineFunction);

  SmallVector<Text> registerNames;
  for (unsigned number : uses.registers.set_bits())
    registerNames.push_back(StringRef(registerInfo.getName(number)));
  SmallVector<uint64_t> calledSignatures;
  if (uses.callsIndirectly)
    calledSignatures = indirectCallSignatures(function);

  GeneratedFunction generated;
  generated.function = &function;
  generated.frameBytes = frameBytes(machineFunction);
  generated.spillBytes = spillBytes(frame);
  generated.frameVaries = frame.hasVarSizedObjects();
  generated.callsIndirectly = uses.callsIndirectly;
  generated.registers = registerNames.data();
  generated.registerCount = registerNames.size();
  generated.callees = uses.callees.data();
  generated.calleeCount = uses.callees.size();
  generated.signature = signatureOf(*function.getFunctionType(), *function.getParent());
  generated.calledSignatures = calledSignatures.data();
  generated.calledSignatureCount = calledSignatures.size();
  OfflinkReceiveFunction(sink, &generated);
}

} // namespace

std::optional<const GlobalObject *> directCallee(const MachineInstr &call) {
  for (const MachineOperand &operand : call.operands()) {
    if (operand.isSymbol())
      return call.getMF()->getFunction().getParent()->getFunction(operand.getSymbolName());
    if (operand.isGlobal())
      return operand.getGlobal()->getAliaseeObject();
  }
  return std::nullopt;
}

uint64_t frameBytes(const MachineFunction &function) {
  const MachineFrameInfo &frame = function.getFrameInfo();
  bool isRealigned = function.getSubtarget().getRegisterInfo()->hasStackRealignment(function);
  return frame.getStackSize() + (isRealigned ? frame.getMaxAlign().value() : 0);
}

Pass *createUsageReporter(void *sink) {
  return createCallbackPass("Observe generated code", [=](MachineFunction &function) { reportUsage(function, sink); });
}
