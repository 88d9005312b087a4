// Loads, stores and atomic operations, in each address space.
#include "nvidia/half.h"
#include <algorithm>

namespace {

enum Space { GENERIC, GLOBAL, SHARED, LOCAL };

unsigned access_size(const Lane &lane) {
  static constexpr std::pair<std::string_view, unsigned> SIZES[] = {{"64", 8},  {"U8", 1},   {"S8", 1},  {"U16", 2},
                                                                    {"S16", 2}, {"128", 16}, {"S64", 8}, {"F64", 8}};
  for (auto [name, size] : SIZES)
    if (lane.has(name))
      return size;
  return sizeof(u32);
}

u8 *locate(const Lane &lane, Space space, unsigned place, unsigned size) {
  u64 address = lane.address(place);
  if (space == GLOBAL && !is_global(address))
    lane.fault("bad global address (" + hex(address) + ")");
  if (space == SHARED || space == LOCAL)
    address += space == SHARED ? SHARED_WINDOW : PRIVATE_WINDOW;
  return lane.memory(address, size);
}

void load_from(const Lane &lane, const u8 *bytes, unsigned size) {
  u32 words[4] = {};
  memcpy(words, bytes, size);
  words[0] = extend(words[0], 8 * size, lane.has("S8") || lane.has("S16"));
  for (unsigned word = 0; word * sizeof(u32) < size; word++)
    lane.set(0, words[word], word);
}

template <Space Where> void load_memory(const Lane &lane) {
  unsigned size = access_size(lane);
  load_from(lane, locate(lane, Where, 1, size), size);
}

void load_constant(const Lane &lane) {
  unsigned size = access_size(lane);
  load_from(lane, lane.constant(1, size), size);
}

template <Space Where> void store_memory(const Lane &lane) {
  unsigned size = access_size(lane);
  u32 words[4] = {};
  for (unsigned word = 0; word * sizeof(u32) < size; word++)
    words[word] = lane.bits(1, word);
  memcpy(locate(lane, Where, 0, size), words, size);
}

template <class T> T atomic_source(const Lane &lane, unsigned place) {
  return BITS<T> == 64 ? lane.wide_bits(place) : lane.bits(place);
}

// What an atomic operation stores. Its sources start at `place`.
template <class T, class Real> T updated(const Lane &lane, T old, unsigned place) {
  // POPC.INC counts the lanes that run it.
  if (lane.has("POPC"))
    return old + 1;
  T value = atomic_source<T>(lane, place);
  if (lane.has("CAS") || lane.has("CAST"))
    return old == value ? atomic_source<T>(lane, place + 1) : old;
  if (lane.has("F32") || lane.has("F64"))
    return to_bits(from_bits<Real>(old) + from_bits<Real>(value));
  if (lane.has("F16x2")) {
    auto sum = [&](unsigned shift) {
      return FLOAT16.encode(FLOAT16.decode(old >> shift) + FLOAT16.decode(value >> shift));
    };
    return sum(0) | u32(sum(16)) << 16;
  }
  using Signed = std::make_signed_t<T>;
  bool is_less = lane.has("S32") || lane.has("S64") ? Signed(value) < Signed(old) : value < old;
  const std::pair<std::string_view, T> results[] = {
      {"ADD", old + value},
      {"INC", old >= value ? 0 : old + 1},
      {"DEC", old == 0 || old > value ? value : old - 1},
      {"MIN", is_less ? value : old},
      {"MAX", is_less ? old : value},
      {"AND", old & value},
      {"OR", old | value},
      {"XOR", old ^ value},
      {"EXCH", value},
  };
  for (auto [name, result] : results)
    if (lane.has(name))
      return result;
  lane.fault("unknown atomic operation");
}

// The old value goes to the operand before the address, if there is one.
template <class T, class Real> void update(const Lane &lane, Space space) {
  unsigned place = std::ranges::find(lane.operands, Operand::MEMORY, &Operand::kind) - lane.operands.begin();
  u8 *bytes = locate(lane, space, place, sizeof(T));
  T old = load<T>(bytes);
  T stored = updated<T, Real>(lane, old, place + 1);
  memcpy(bytes, &stored, sizeof stored);
  if (place == 0)
    return;
  // CAST says only whether it stored.
  T result = lane.has("CAST") ? old == atomic_source<T>(lane, place + 1) : old;
  if (BITS<T> == 64)
    lane.set_wide(place - 1, result);
  else
    lane.set(place - 1, result);
  // A generic operation says that it was done. Hardware leaves some on shared memory to a loop.
  if (lane.is_predicate(0))
    lane.set_predicate(0, true);
}

template <Space Where> void atomic(const Lane &lane) {
  if (access_size(lane) == sizeof(u64))
    update<u64, double>(lane, Where);
  else
    update<u32, float>(lane, Where);
}

void query_space(const Lane &lane) {
  u64 address = lane.address(2);
  bool is_shared = in_window(address, SHARED_WINDOW);
  bool is_local = in_window(address, PRIVATE_WINDOW);
  if (lane.has("G"))
    lane.set_predicate(0, !is_shared && !is_local);
  else
    lane.set_predicate(0, lane.has("S") ? is_shared : is_local);
}

constexpr std::string_view ACCESSES = "E U8 S8 U16 S16 64 128 CONSTANT STRONG CTA SM GPU SYS EF EL LU";
constexpr std::string_view ATOMICS = "E ADD INC DEC MIN MAX AND OR XOR EXCH CAS CAST SPIN POPC "
                                     "32 64 S32 S64 F16x2 F32 F64 FTZ RN STRONG CTA SM GPU SYS";

constexpr Opcode MEMORY[] = {
    {"LD", ACCESSES, per_lane<load_memory<GENERIC>>},  {"LDG", ACCESSES, per_lane<load_memory<GLOBAL>>},
    {"LDS", ACCESSES, per_lane<load_memory<SHARED>>},  {"LDL", ACCESSES, per_lane<load_memory<LOCAL>>},
    {"LDC", ACCESSES, per_lane<load_constant>},        {"ST", ACCESSES, per_lane<store_memory<GENERIC>>},
    {"STG", ACCESSES, per_lane<store_memory<GLOBAL>>}, {"STS", ACCESSES, per_lane<store_memory<SHARED>>},
    {"STL", ACCESSES, per_lane<store_memory<LOCAL>>},  {"ATOM", ATOMICS, per_lane<atomic<GENERIC>>},
    {"ATOMG", ATOMICS, per_lane<atomic<GLOBAL>>},      {"ATOMS", ATOMICS, per_lane<atomic<SHARED>>},
    {"RED", ATOMICS, per_lane<atomic<GLOBAL>>},        {"QSPC", "E G S L", per_lane<query_space>},
};

} // namespace

std::span<const Opcode> memory_opcodes() { return MEMORY; }
