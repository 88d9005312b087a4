// Tells Rust what the finished instructions of each function use. The check of an image counts from this.

#include "../indirect_calls.h"
#include "codegen.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;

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

extern "C" void OfflinkReceiveFunction(void *sink, const GeneratedFunction *function);

namespace {

// A slot whose value found room in another register is dead, or on another stack.
uint64_t spillBytes(const MachineFrameInfo &frame) {
  uint64_t bytes = 0;
  for (int slot = frame.getObjectIndexBegin(); slot < frame.getObjectIndexEnd(); ++slot)
    if (!frame.isDeadObjectIndex(slot) && frame.isSpillSlotObjectIndex(slot) && frame.getStackID(slot) == 0)
      bytes += frame.getObjectSize(slot);
  return bytes;
}

void observe(const MachineFunction &function, void *sink) {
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
  const Function &source = function.getFunction();
  SmallVector<uint64_t> calledSignatures;
  if (callsIndirectly)
    for (const Instruction &instruction : instructions(source))
      if (auto *call = dyn_cast<CallBase>(&instruction); call && call->isIndirectCall())
        calledSignatures.push_back(signatureOf(*call->getFunctionType(), *source.getParent()));
  GeneratedFunction out{&source, frameBytes(function), spillBytes(frame), frame.hasVarSizedObjects(), callsIndirectly,
                        registers.data(), registers.size(), callees.data(), callees.size(),
                        signatureOf(*source.getFunctionType(), *source.getParent()), calledSignatures.data(),
                        calledSignatures.size()};
  OfflinkReceiveFunction(sink, &out);
}

} // namespace

std::optional<const GlobalObject *> calleeOf(const MachineInstr &call) {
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

Pass *observeAfterPrinter(void *sink) {
  return createMachineStep("Observe generated code", [=](MachineFunction &function) { observe(function, sink); });
}
