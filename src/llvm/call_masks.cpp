// Spares LLVM's copy propagation a cost that it pays again in each function.
//
// A call's mask says which registers the callee leaves alone. For each mask the pass lists the parts of all those
// registers, and AMD's backend has some ten thousand of up to 64 parts. In a small function that takes a sixth of
// code generation. But the pass asks only about registers that overlap one in the function's instructions. So while it
// runs each mask holds just those, and every answer, and with it the code, stays the same.

#include "shim.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace {

// For each narrowed mask of the function at hand, the whole one.
using WholeMasks = DenseMap<const uint32_t *, const uint32_t *>;

template <class Visit> void forEachOperand(MachineFunction &function, Visit visit) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : block.instrs())
      for_each(instruction.operands(), visit);
}

// A mask of the registers that overlap one in the instructions of `function`.
std::vector<uint32_t> registersInPlay(MachineFunction &function) {
  const TargetRegisterInfo *info = function.getSubtarget().getRegisterInfo();
  BitVector named(info->getNumRegs());
  forEachOperand(function, [&](MachineOperand &operand) {
    if (operand.isReg() && operand.getReg().isPhysical())
      named.set(operand.getReg().id());
  });
  std::vector<uint32_t> mask(MachineOperand::getRegMaskSize(info->getNumRegs()));
  for (unsigned number : named.set_bits())
    for (MCRegAliasIterator alias(number, info, /*IncludeSelf=*/true); alias.isValid(); ++alias)
      mask[(*alias).id() / 32] |= 1u << (*alias).id() % 32;
  return mask;
}

void narrowMasks(MachineFunction &function, WholeMasks &wholeMasks) {
  std::vector<uint32_t> inPlay;
  // The pass knows a mask by its address, so calls that share one go on doing so.
  DenseMap<const uint32_t *, uint32_t *> narrowed;
  forEachOperand(function, [&](MachineOperand &operand) {
    if (!operand.isRegMask())
      return;
    if (inPlay.empty())
      inPlay = registersInPlay(function);
    uint32_t *&narrow = narrowed[operand.getRegMask()];
    if (!narrow) {
      narrow = function.allocateRegMask();
      std::transform(inPlay.begin(), inPlay.end(), operand.getRegMask(), narrow, std::bit_and());
      wholeMasks[narrow] = operand.getRegMask();
    }
    operand.setRegMask(narrow);
  });
}

void restoreMasks(MachineFunction &function, WholeMasks &wholeMasks) {
  forEachOperand(function, [&](MachineOperand &operand) {
    if (operand.isRegMask())
      operand.setRegMask(wholeMasks.at(operand.getRegMask()));
  });
  wholeMasks.clear();
}

template <void (*edit)(MachineFunction &, WholeMasks &)> class MaskPass : public MachineFunctionPass {
  std::shared_ptr<WholeMasks> wholeMasks;

public:
  static inline char ID;
  explicit MaskPass(std::shared_ptr<WholeMasks> wholeMasks) : MachineFunctionPass(ID), wholeMasks(wholeMasks) {}

  StringRef getPassName() const override { return "Swap the masks of calls"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    edit(function, *wholeMasks);
    return false;
  }
};

} // namespace

std::array<Pass *, 3> withNarrowMasks(Pass *copyPropagation) {
  auto wholeMasks = std::make_shared<WholeMasks>();
  return {new MaskPass<narrowMasks>(wholeMasks), copyPropagation, new MaskPass<restoreMasks>(wholeMasks)};
}
