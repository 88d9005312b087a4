// Steps a wave, and checks each access against the kernel's budget.
#include "amd/gpu/wave.h"

Wave::Wave(const Budget &budget, std::vector<u8> &lds) : lds(lds), scratch_per_lane(budget.scratch) {
  VectorRegister poisoned;
  poisoned.fill(POISON_WORD);
  sgprs.fill(POISON_WORD);
  vgprs.assign(budget.vgprs, poisoned);
  agprs.assign(budget.agprs, poisoned);
}

void Wave::run(Code &code) {
  // A wave may spin on a lock that another holds.
  constexpr unsigned TURN = 4096;
  state = RUNNING;
  for (unsigned step = 0; step < TURN && state == RUNNING; step++) {
    auto found = code.decoded.find(pc);
    if (found == code.decoded.end())
      found = code.decoded.emplace(pc, decode(pc)).first;
    current = &found->second;
    pc += current->size;
    if (++code.executed > INSTRUCTION_LIMIT)
      fault("the kernel does not end");
    if (current->dpp.control)
      run_with_dpp(*this, *current);
    else if (indexed_operands && current->text.starts_with("v_"))
      (*current->action)(*this, indexed(*current));
    else
      (*current->action)(*this, *current);
  }
}

Instruction Wave::indexed(Instruction instruction) const {
  for (unsigned place : Lanes{indexed_operands & low_mask(instruction.operands.size())})
    if (Operand &operand = instruction.operands[place]; operand.kind == Operand::VGPR)
      operand.index += u8(sgprs[M0]);
  return instruction;
}

void Wave::fault(const std::string &why) const { stop(why + " at " + current->text); }

void Wave::set_pair(unsigned index, u64 value) {
  sgprs[index] = value;
  sgprs[index + 1] = value >> 32;
}

u32 &Wave::word(const Operand &operand, unsigned lane, unsigned word) {
  unsigned index = operand.index + word;
  if (operand.kind == Operand::SGPR)
    return sgprs[index];
  std::vector<VectorRegister> &file = operand.kind == Operand::VGPR ? vgprs : agprs;
  if (index >= file.size())
    fault("register beyond the kernel's budget of " + std::to_string(file.size()));
  return file[index][lane];
}

u64 Wave::register_bits(const Operand &operand, unsigned lane) {
  return join(word(operand, lane), operand.words > 1 ? word(operand, lane, 1) : 0);
}

u64 Wave::read_bits(const Operand &operand, unsigned lane, unsigned width, bool is_real) {
  u64 bits = operand.value;
  switch (operand.kind) {
  case Operand::OFF:
  case Operand::INTEGER:
    break;
  case Operand::LITERAL:
    // A literal has 32 bits, which are the high ones of a double.
    bits <<= is_real && width == 64 ? 32 : 0;
    break;
  case Operand::REAL:
    if (is_real && width == 16)
      bits = to_bits(f16(from_bits<double>(bits)));
    else if (width < 64)
      bits = to_bits(float(from_bits<double>(bits)));
    break;
  case Operand::SCC:
    bits = scc;
    break;
  default:
    bits = operand.moved_by_dpp ? moved_by_dpp[lane] : register_bits(operand, lane);
  }
  if (operand.part.width < 32)
    bits = extend(bits >> operand.part.first, operand.part.width, operand.sign_extended);
  u64 sign = 1ull << (width - 1);
  bits &= operand.absolute ? ~sign : ~0ull;
  return operand.negated ? bits ^ sign : bits;
}

void Wave::write(const Operand &operand, u64 bits, unsigned lane) {
  auto [first, width] = operand.part;
  if (width < 32) {
    bits = extend(bits, width, current->unused == Instruction::SIGN_EXTEND) << first;
    if (current->unused == Instruction::PRESERVE)
      bits |= word(operand, lane) & ~(low_mask(width) << first);
  }
  word(operand, lane) = bits;
  if (operand.words > 1)
    word(operand, lane, 1) = bits >> 32;
}

u8 *Wave::memory(u64 address, unsigned size, unsigned lane) {
  u64 offset = address % WINDOW_SIZE;
  if (in_window(address, SHARED_WINDOW)) {
    if (offset + size > lds.size())
      fault("access outside the kernel's LDS (" + hex(offset) + ")");
    return &lds[offset];
  }
  if (in_window(address, PRIVATE_WINDOW)) {
    if (offset + size > scratch_per_lane)
      fault("access outside the kernel's scratch (" + hex(offset) + ")");
    scratch[lane].resize(scratch_per_lane, POISON);
    return &scratch[lane][offset];
  }
  if (!is_global(address))
    fault("bad global address (" + hex(address) + ")");
  return reinterpret_cast<u8 *>(address);
}
