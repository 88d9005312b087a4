// Loads, stores and atomic operations, in each address space.
#include "amd/gpu/wave.h"
#include <algorithm>

namespace {

enum Space { FLAT, GLOBAL, BUFFER, SCRATCH, LDS };

// What is moved between memory and a register.
struct Access {
  enum Half { WHOLE, LOW, HIGH };

  // The end of the mnemonic for LDS, and for the other spaces.
  const char *lds_name;
  const char *name;
  unsigned size;
  bool is_signed = false;
  Half half = WHOLE;
};

constexpr Access LOADS[] = {
    {"u8", "ubyte", 1},
    {"i8", "sbyte", 1, true},
    {"u16", "ushort", 2},
    {"i16", "sshort", 2, true},
    {"b32", "dword", 4},
    {"b64", "dwordx2", 8},
    {"b96", "dwordx3", 12},
    {"b128", "dwordx4", 16},
    {"u8_d16", "ubyte_d16", 1, false, Access::LOW},
    {"i8_d16", "sbyte_d16", 1, true, Access::LOW},
    {"u16_d16", "short_d16", 2, false, Access::LOW},
    {"u8_d16_hi", "ubyte_d16_hi", 1, false, Access::HIGH},
    {"i8_d16_hi", "sbyte_d16_hi", 1, true, Access::HIGH},
    {"u16_d16_hi", "short_d16_hi", 2, false, Access::HIGH},
};

constexpr Access STORES[] = {
    {"b8", "byte", 1},
    {"b16", "short", 2},
    {"b32", "dword", 4},
    {"b64", "dwordx2", 8},
    {"b96", "dwordx3", 12},
    {"b128", "dwordx4", 16},
    {"b8_d16_hi", "byte_d16_hi", 1, false, Access::HIGH},
    {"b16_d16_hi", "short_d16_hi", 2, false, Access::HIGH},
};

// The flat address that `operand` and the rest of the instruction give.
u64 address_of(Space space, Wave &wave, const Instruction &instruction, const Operand &operand, unsigned lane) {
  u64 address = wave.read<u64>(operand, lane) + instruction.offset;
  switch (space) {
  case FLAT:
    return address;
  case GLOBAL:
    address += wave.read<u64>(instruction.operands.back());
    if (!is_global(address))
      wave.fault("bad global address (" + hex(address) + ")");
    return address;
  case BUFFER:
    // The compiler uses buffers only for scratch. Its scalar offset counts the bytes of all lanes.
    return PRIVATE_WINDOW + u32(address + wave.read<u32>(instruction.operands.back()) / WAVE_SIZE);
  case SCRATCH:
    return PRIVATE_WINDOW + u32(address + wave.read<u32>(instruction.operands.back()));
  default:
    return SHARED_WINDOW + u32(address);
  }
}

void copy_to_registers(Wave &wave, const Operand &to, unsigned first, const u8 *from, unsigned size, unsigned lane) {
  for (unsigned word = 0; word * sizeof(u32) < size; word++)
    wave.word(to, lane, first + word) = load<u32>(from + word * sizeof(u32));
}

void copy_from_registers(Wave &wave, u8 *to, const Operand &from, unsigned size, unsigned lane) {
  for (unsigned word = 0; word * sizeof(u32) < size; word++)
    memcpy(to + word * sizeof(u32), &wave.word(from, lane, word), sizeof(u32));
}

Action loading(Space space, Access access) {
  return [=](Wave &wave, const Instruction &instruction) {
    const Operand &target = instruction.operands[0];
    for (unsigned lane : wave.active()) {
      u8 *bytes = wave.memory(address_of(space, wave, instruction, instruction.operands[1], lane), access.size, lane);
      if (access.size >= sizeof(u32)) {
        copy_to_registers(wave, target, 0, bytes, access.size, lane);
        continue;
      }
      u32 value = extend(access.size == 1 ? *bytes : load<u16>(bytes), 8 * access.size, access.is_signed);
      u32 &word = wave.word(target, lane);
      if (access.half == Access::WHOLE)
        word = value;
      else
        word = access.half == Access::LOW ? word >> 16 << 16 | u16(value) : value << 16 | u16(word);
    }
  };
}

Action storing(Space space, Access access) {
  return [=](Wave &wave, const Instruction &instruction) {
    const Operand &address = instruction.operands[space == BUFFER ? 1 : 0];
    const Operand &data = instruction.operands[space == BUFFER ? 0 : 1];
    for (unsigned lane : wave.active()) {
      u8 *bytes = wave.memory(address_of(space, wave, instruction, address, lane), access.size, lane);
      if (access.size >= sizeof(u32)) {
        copy_from_registers(wave, bytes, data, access.size, lane);
        continue;
      }
      u32 value = wave.word(data, lane) >> (access.half == Access::HIGH ? 16 : 0);
      memcpy(bytes, &value, access.size);
    }
  };
}

// The two offsets of a paired LDS access count in steps of `stride`.
Action loading_pair(unsigned size, unsigned stride) {
  return [=](Wave &wave, const Instruction &instruction) {
    for (unsigned lane : wave.active()) {
      u32 base = wave.read<u32>(instruction.operands[1], lane);
      for (unsigned which : {0, 1}) {
        u8 *bytes = wave.memory(SHARED_WINDOW + u32(base + instruction.pair_offsets[which] * stride), size, lane);
        copy_to_registers(wave, instruction.operands[0], which * size / sizeof(u32), bytes, size, lane);
      }
    }
  };
}

Action storing_pair(unsigned size, unsigned stride) {
  return [=](Wave &wave, const Instruction &instruction) {
    for (unsigned lane : wave.active()) {
      u32 base = wave.read<u32>(instruction.operands[0], lane);
      for (unsigned which : {0, 1}) {
        u8 *bytes = wave.memory(SHARED_WINDOW + u32(base + instruction.pair_offsets[which] * stride), size, lane);
        copy_from_registers(wave, bytes, instruction.operands[1 + which], size, lane);
      }
    }
  };
}

void load_scalars(Wave &wave, const Instruction &instruction) {
  const auto &operands = instruction.operands;
  u64 address = wave.read<u64>(operands[1]) + wave.read<u64>(operands[2]) + instruction.offset;
  unsigned size = operands[0].words * sizeof(u32);
  copy_to_registers(wave, operands[0], 0, wave.memory(address - address % sizeof(u32), size, 0), size, 0);
}

// Gives the value to store. Only compare-and-swap has a second operand.
template <class T> using Update = T (*)(T old, T first, T second);

template <class T> Action atomic(Space space, Update<T> update) {
  return [=](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    bool returns = space == LDS ? instruction.text.find("_rtn_") != std::string::npos : instruction.glc;
    // The second operand is the last one for LDS, and otherwise the upper half of the first.
    Operand first = operands[returns + 1];
    Operand second = space == LDS ? operands.back() : first;
    first.words = BITS<T> / 32;
    second.index += second.words - first.words;
    second.words = first.words;
    for (unsigned lane : wave.active()) {
      u8 *bytes = wave.memory(address_of(space, wave, instruction, operands[returns], lane), sizeof(T), lane);
      T old = load<T>(bytes);
      T updated = update(old, wave.read<T>(first, lane), wave.read<T>(second, lane));
      memcpy(bytes, &updated, sizeof updated);
      if (returns)
        wave.write(operands[0], to_bits(old), lane);
    }
  };
}

template <class T, class Real> void add_atomics(InstructionSet &set) {
  using Signed = std::make_signed_t<T>;
  const struct {
    std::string name;
    std::string lds_name;
    char lds_type;
    Update<T> update;
  } operations[] = {
      {"add", "add", 'u', [](T old, T a, T) { return old + a; }},
      {"sub", "sub", 'u', [](T old, T a, T) { return old - a; }},
      {"inc", "inc", 'u', [](T old, T limit, T) { return old >= limit ? 0 : old + 1; }},
      {"dec", "dec", 'u', [](T old, T limit, T) { return old == 0 || old > limit ? limit : old - 1; }},
      {"and", "and", 'b', [](T old, T a, T) { return old & a; }},
      {"or", "or", 'b', [](T old, T a, T) { return old | a; }},
      {"xor", "xor", 'b', [](T old, T a, T) { return old ^ a; }},
      {"umin", "min", 'u', [](T old, T a, T) { return std::min(old, a); }},
      {"umax", "max", 'u', [](T old, T a, T) { return std::max(old, a); }},
      {"smin", "min", 'i', [](T old, T a, T) -> T { return std::min<Signed>(old, a); }},
      {"smax", "max", 'i', [](T old, T a, T) -> T { return std::max<Signed>(old, a); }},
      {"swap", "wrxchg", 'b', [](T, T a, T) { return a; }},
  };
  std::string bits = std::to_string(BITS<T>);
  std::string doubled = BITS<T> == 64 ? "_x2" : "";
  auto add_flat = [&](const std::string &name, const auto &update) {
    set.add("flat_atomic_" + name, atomic(FLAT, update));
    set.add("global_atomic_" + name, atomic(GLOBAL, update));
  };
  auto add_lds = [&](const std::string &name, char type, const auto &update) {
    set.add("ds_" + name + "_" + type + bits, atomic(LDS, update));
    set.add("ds_" + name + "_rtn_" + type + bits, atomic(LDS, update));
  };
  for (const auto &operation : operations) {
    add_flat(operation.name + doubled, operation.update);
    add_lds(operation.lds_name, operation.lds_type, operation.update);
  }
  add_flat("cmpswap" + doubled, +[](T old, T value, T expected) { return old == expected ? value : old; });
  add_lds("cmpst", 'b', +[](T old, T expected, T value) { return old == expected ? value : old; });
  Update<Real> real_sum = [](Real old, Real a, Real) { return old + a; };
  add_flat("add_f" + bits, real_sum);
  add_lds("add", 'f', real_sum);
  Update<Real> real_least = [](Real old, Real a, Real) { return real_minimum(old, a); };
  Update<Real> real_greatest = [](Real old, Real a, Real) { return real_maximum(old, a); };
  add_lds("min", 'f', real_least);
  add_lds("max", 'f', real_greatest);
  if constexpr (BITS<T> == 64) {
    add_flat("min_f64", real_least);
    add_flat("max_f64", real_greatest);
  }
}

u32 add_pairs_of_halves(u32 old, u32 a, u32) {
  f16 low = from_bits<f16>(old) + from_bits<f16>(a);
  f16 high = from_bits<f16>(old >> 16) + from_bits<f16>(a >> 16);
  return to_bits(high) << 16 | to_bits(low);
}

} // namespace

void add_memory(InstructionSet &set) {
  const std::pair<std::string, Space> spaces[] = {
      {"flat", FLAT}, {"global", GLOBAL}, {"buffer", BUFFER}, {"scratch", SCRATCH}};
  for (const Access &access : LOADS) {
    set.add(std::string("ds_read_") + access.lds_name, loading(LDS, access));
    for (const auto &[prefix, space] : spaces)
      set.add(prefix + "_load_" + access.name, loading(space, access));
  }
  for (const Access &access : STORES) {
    set.add(std::string("ds_write_") + access.lds_name, storing(LDS, access));
    for (const auto &[prefix, space] : spaces)
      set.add(prefix + "_store_" + access.name, storing(space, access));
  }
  for (unsigned size : {4, 8}) {
    std::string type = "_b" + std::to_string(8 * size);
    set.add("ds_read2" + type, loading_pair(size, size));
    set.add("ds_read2st64" + type, loading_pair(size, 64 * size));
    set.add("ds_write2" + type, storing_pair(size, size));
    set.add("ds_write2st64" + type, storing_pair(size, 64 * size));
  }
  for (const char *count : {"", "x2", "x4", "x8", "x16"})
    set.add(std::string("s_load_dword") + count, load_scalars);
  add_atomics<u32, float>(set);
  add_atomics<u64, double>(set);
  set.add("global_atomic_pk_add_f16", atomic(GLOBAL, add_pairs_of_halves));
}
