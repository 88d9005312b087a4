// Reads and writes operands, and checks each access against the kernel's budget.
#include "nvidia/lane.h"

u32 *Lane::find_register(unsigned index, unsigned word, bool is_uniform) const {
  if (index == ZERO_REGISTER)
    return nullptr;
  if (is_uniform)
    return &warp.uniform_registers.at(index + word);
  if (index + word >= thread.registers.size())
    fault("register beyond the kernel's budget of " + std::to_string(thread.registers.size()));
  return &thread.registers[index + word];
}

u32 Lane::read_register(unsigned index, unsigned word, bool is_uniform) const {
  const u32 *found = find_register(index, word, is_uniform);
  return found ? *found : 0;
}

void Lane::set_predicate(unsigned place, bool value) const {
  const Operand &operand = operands[place];
  if (operand.index != TRUE_PREDICATE)
    predicates(operand) = (predicates(operand) & ~(1 << operand.index)) | value << operand.index;
}

u32 Lane::bits(unsigned place, unsigned word) const {
  const Operand &operand = operands[place];
  switch (operand.kind) {
  case Operand::REGISTER:
    return read_register(operand.index, word, operand.is_uniform) >> operand.first_bit;
  case Operand::CONSTANT:
    return load<u32>(constant(place, (word + 1) * sizeof(u32)) + word * sizeof(u32)) >> operand.first_bit;
  case Operand::IMMEDIATE:
  case Operand::REAL:
    return operand.value >> 32 * word;
  default:
    fault("unknown form of instruction");
  }
}

void Lane::set(unsigned place, u32 value, unsigned word) const {
  const Operand &operand = operands[place];
  if (operand.kind != Operand::REGISTER)
    fault("unknown form of instruction");
  if (u32 *found = find_register(operand.index, word, operand.is_uniform))
    *found = value;
}

void Lane::set_wide(unsigned place, u64 value) const {
  set(place, value);
  set(place, value >> 32, 1);
}

u32 Lane::integer(unsigned place) const {
  u32 value = operands[place].inverted ? ~bits(place) : bits(place);
  return operands[place].negated ? -value : value;
}

u64 Lane::address(unsigned place) const {
  const Operand &operand = operands[place];
  bool is_wide = operand.kind == Operand::MEMORY && has("E");
  auto read = [&](unsigned index, bool is_uniform, bool is_pair) {
    return join(read_register(index, 0, is_uniform), is_pair ? read_register(index, 1, is_uniform) : 0);
  };
  u64 sum = read(operand.index, false, is_wide && !operand.has_narrow_index) * operand.scale +
            read(operand.uniform_base, true, is_wide) + operand.value;
  return is_wide ? sum : u32(sum);
}

const u8 *Lane::constant(unsigned place, unsigned size) const {
  unsigned index = operands[place].bank;
  std::span<u8> bank = index == 0 ? warp.block.launch_bank : warp.block.kernel.bank(index);
  u64 offset = address(place);
  if (offset + size > bank.size())
    fault("access outside a constant bank (" + hex(offset) + ")");
  return &bank[offset];
}

u8 *Lane::memory(u64 address, unsigned size) const {
  if (address % size != 0)
    fault("misaligned address (" + hex(address) + ")");
  if (u8 *bytes = resolve_address(warp.block, thread, address, size))
    return bytes;
  if (in_window(address, SHARED_WINDOW))
    fault("access outside the kernel's shared memory (" + hex(address % WINDOW_SIZE) + ")");
  if (in_window(address, PRIVATE_WINDOW))
    fault("access outside the kernel's stack (" + hex(address % WINDOW_SIZE) + ")");
  fault("bad global address (" + hex(address) + ")");
}

u8 *resolve_address(Block &block, Thread &thread, u64 address, unsigned size) {
  auto within = [&](std::vector<u8> &memory) {
    u64 offset = address % WINDOW_SIZE;
    return offset + size <= memory.size() ? &memory[offset] : nullptr;
  };
  if (in_window(address, SHARED_WINDOW))
    return within(block.shared);
  if (in_window(address, PRIVATE_WINDOW))
    return within(thread.stack);
  return is_global(address) ? reinterpret_cast<u8 *>(address) : nullptr;
}
