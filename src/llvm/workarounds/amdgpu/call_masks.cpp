// Spares LLVM's copy propagation a cost that, from LLVM 21 on, it pays again in each function.
//
// A call's mask says which registers the callee leaves alone. For each mask the pass lists the parts of all those
// registers, and AMD's backend has some ten thousand of up to 64 parts. In a small function that takes a sixth of
// code generation. But the pass asks only about registers that overlap one in the function's instructions. So while it
// runs each mask holds just those, and every answer, and with it the code, stays the same.

#include "../../amdgpu/codegen.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

#include <set>

using namespace llvm;

namespace {

using Mask = std::vector<uint32_t>;

// The pass remembers a mask by its address, and in LLVM 20 for the whole module. So no narrow mask is freed or changed
// before the passes are.
struct Masks {
  // Pairs of a whole mask and a narrow mask that stands for it.
  std::set<std::pair<const uint32_t *, Mask>> narrow;
  DenseMap<const uint32_t *, const uint32_t *> wholeOfNarrow;

  const uint32_t *narrowed(const uint32_t *whole, Mask kept) {
    std::transform(kept.begin(), kept.end(), whole, kept.begin(), std::bit_and());
    const uint32_t *address = narrow.emplace(whole, std::move(kept)).first->second.data();
    wholeOfNarrow[address] = whole;
    return address;
  }
};

template <class Visit> void forEachOperand(MachineFunction &function, Visit visit) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : block.instrs())
      for_each(instruction.operands(), visit);
}

// Returns a mask of the registers that overlap one in the instructions of `function`.
Mask overlappingRegisters(MachineFunction &function) {
  const TargetRegisterInfo *info = function.getSubtarget().getRegisterInfo();
  BitVector named(info->getNumRegs());
  forEachOperand(function, [&](MachineOperand &operand) {
    if (operand.isReg() && operand.getReg().isPhysical())
      named.set(operand.getReg().id());
  });
  Mask mask(MachineOperand::getRegMaskSize(info->getNumRegs()));
  for (unsigned number : named.set_bits())
    for (MCRegAliasIterator alias(number, info, /*IncludeSelf=*/true); alias.isValid(); ++alias)
      mask[(*alias).id() / 32] |= 1u << (*alias).id() % 32;
  return mask;
}

void narrowMasks(MachineFunction &function, Masks &masks) {
  Mask overlapping;
  forEachOperand(function, [&](MachineOperand &operand) {
    if (!operand.isRegMask())
      return;
    if (overlapping.empty())
      overlapping = overlappingRegisters(function);
    operand.setRegMask(masks.narrowed(operand.getRegMask(), overlapping));
  });
}

void restoreMasks(MachineFunction &function, Masks &masks) {
  forEachOperand(function, [&](MachineOperand &operand) {
    if (operand.isRegMask())
      operand.setRegMask(masks.wholeOfNarrow.at(operand.getRegMask()));
  });
}

} // namespace

std::array<Pass *, 3> withNarrowMasks(Pass *copyPropagation) {
  auto masks = std::make_shared<Masks>();
  return {createMachineStep("Narrow the masks of calls", [=](MachineFunction &code) { narrowMasks(code, *masks); }),
          copyPropagation,
          createMachineStep("Restore the masks of calls", [=](MachineFunction &code) { restoreMasks(code, *masks); })};
}
