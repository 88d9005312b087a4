// Speeds up LLVM's machine copy propagation on functions that make calls.
//
// A call's register mask says which registers the callee preserves. For each mask the pass lists the register units
// (the smallest parts of registers) of all those registers, and the AMDGPU backend has some ten thousand registers of
// up to 64 units. From LLVM 21 on the pass builds that list again in each function. In a small function that takes a
// sixth of code generation.
//
// But the pass asks only about registers that overlap a register in the function's instructions. So while the pass
// runs, each mask is narrowed to just those registers. The pass gets the same answer to each question, so the generated
// code stays the same.

#include "../../amdgpu/codegen.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

#include <set>

using namespace llvm;

namespace {

using Mask = std::vector<uint32_t>;

// Owns the narrow masks. Copy propagation caches a mask by the mask's address, and LLVM 20 keeps that cache for the
// whole module. So no narrow mask is freed or changed before the passes are destroyed.
struct NarrowMasks {
  // Pairs of an original mask and a narrow mask that replaces it.
  std::set<std::pair<const uint32_t *, Mask>> storage;
  // Maps the address of each narrow mask to its original.
  DenseMap<const uint32_t *, const uint32_t *> originals;

  // Returns the intersection of `original` and `kept`, at an address that stays valid.
  const uint32_t *intersect(const uint32_t *original, Mask kept) {
    std::transform(kept.begin(), kept.end(), original, kept.begin(), std::bit_and());
    const uint32_t *address = storage.emplace(original, std::move(kept)).first->second.data();
    originals[address] = original;
    return address;
  }
};

template <class Visit> void forEachOperand(MachineFunction &function, Visit visit) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : block.instrs())
      for (MachineOperand &operand : instruction.operands())
        visit(operand);
}

// Returns a mask of the registers that overlap any register in the instructions of `function`.
Mask overlappingRegisters(MachineFunction &function) {
  const TargetRegisterInfo *info = function.getSubtarget().getRegisterInfo();
  BitVector named(info->getNumRegs());
  forEachOperand(function, [&](MachineOperand &operand) {
    if (operand.isReg() && operand.getReg().isPhysical())
      named.set(operand.getReg().id());
  });

  // A mask has one bit for each register number, in words of 32 bits.
  Mask mask(MachineOperand::getRegMaskSize(info->getNumRegs()));
  for (unsigned number : named.set_bits())
    for (MCRegAliasIterator alias(number, info, /*IncludeSelf=*/true); alias.isValid(); ++alias)
      mask[(*alias).id() / 32] |= 1u << ((*alias).id() % 32);
  return mask;
}

// Replaces the mask of each call in `function` with a mask that has only the preserved registers among
// `overlappingRegisters`.
void narrowMasks(MachineFunction &function, NarrowMasks &masks) {
  Mask overlapping;
  forEachOperand(function, [&](MachineOperand &operand) {
    if (!operand.isRegMask())
      return;
    if (overlapping.empty())
      overlapping = overlappingRegisters(function);
    operand.setRegMask(masks.intersect(operand.getRegMask(), overlapping));
  });
}

// Gives each call in `function` its original mask back.
void restoreMasks(MachineFunction &function, NarrowMasks &masks) {
  forEachOperand(function, [&](MachineOperand &operand) {
    if (operand.isRegMask())
      operand.setRegMask(masks.originals.at(operand.getRegMask()));
  });
}

} // namespace

std::array<Pass *, 3> withNarrowMasks(Pass *copyPropagation) {
  auto masks = std::make_shared<NarrowMasks>();
  auto narrow = [=](MachineFunction &function) { narrowMasks(function, *masks); };
  auto restore = [=](MachineFunction &function) { restoreMasks(function, *masks); };
  return {createCallbackPass("Narrow the masks of calls", narrow), copyPropagation,
          createCallbackPass("Restore the masks of calls", restore)};
}
