// Decodes an instruction by parsing what LLVM's disassembler prints for it.
#include "amd/gpu/instruction.h"
#include "common/machine.h"
#include "common/text.h"
#include <algorithm>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <optional>

namespace {

constexpr struct {
  std::string_view name;
  Operand::Kind kind;
  u64 number;
  unsigned words;
} NAMED_OPERANDS[] = {
    {"off", Operand::OFF, 0, 1},
    {"vcc", Operand::SGPR, VCC, 2},
    {"vcc_lo", Operand::SGPR, VCC, 1},
    {"vcc_hi", Operand::SGPR, VCC + 1, 1},
    {"exec", Operand::SGPR, EXEC, 2},
    {"exec_lo", Operand::SGPR, EXEC, 1},
    {"exec_hi", Operand::SGPR, EXEC + 1, 1},
    {"flat_scratch", Operand::SGPR, FLAT_SCRATCH, 2},
    {"flat_scratch_lo", Operand::SGPR, FLAT_SCRATCH, 1},
    {"flat_scratch_hi", Operand::SGPR, FLAT_SCRATCH + 1, 1},
    {"m0", Operand::SGPR, M0, 1},
    {"src_scc", Operand::SCC, 0, 1},
    {"src_shared_base", Operand::INTEGER, SHARED_WINDOW, 2},
    {"src_private_base", Operand::INTEGER, PRIVATE_WINDOW, 2},
};

constexpr std::pair<std::string_view, Operand::Kind> REGISTER_FILES[] = {
    {"s", Operand::SGPR}, {"v", Operand::VGPR}, {"a", Operand::AGPR}};

// These say how to cache or what to wait for, or repeat what the operands show.
constexpr std::string_view IDLE_MODIFIERS[] = {"slc", "scc", "offen", "vmcnt", "lgkmcnt", "expcnt"};

const InstructionSet &instruction_set() {
  static const InstructionSet *const set = [] {
    auto *all = new InstructionSet;
    for (auto add :
         {add_comparisons, add_control, add_cross_lane, add_memory, add_scalar, add_vector_float, add_vector_integer})
      add(*all);
    return all;
  }();
  return *set;
}

LLVMDisasmContextRef create_disassembler() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  return LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", "gfx90a", nullptr, 0, nullptr, nullptr);
}

// Reads `v7` or `v[4:7]`.
bool parse_register(std::string_view word, Operand &operand) {
  for (auto [letter, kind] : REGISTER_FILES) {
    std::string_view number = word;
    if (!take_prefix(number, letter))
      continue;
    bool is_range = take_around(number, "[", "]");
    if (!starts_with_digit(number))
      return false;
    operand.kind = kind;
    operand.index = leading_integer(number);
    if (is_range)
      operand.words = leading_integer(split(number, ":").back()) - operand.index + 1;
    return true;
  }
  return false;
}

bool parse_constant(std::string_view word, Operand &operand) {
  if (!starts_with_digit(word.substr(word.starts_with('-'))))
    return false;
  if (contains(word, ".")) {
    operand.kind = Operand::REAL;
    operand.value = to_bits(strtod(std::string(word).c_str(), nullptr));
  } else {
    operand.kind = contains(word, "0x") ? Operand::LITERAL : Operand::INTEGER;
    operand.value = leading_integer(word);
  }
  return true;
}

std::optional<Operand> parse_operand(std::string_view word) {
  Operand operand;
  if (parse_constant(word, operand))
    return operand;
  operand.negated = take_prefix(word, "-") || take_around(word, "neg(", ")");
  operand.absolute = take_around(word, "|", "|");
  operand.sign_extended = take_around(word, "sext(", ")");
  for (const auto &named : NAMED_OPERANDS)
    if (word == named.name) {
      operand.kind = named.kind;
      operand.index = operand.value = named.number;
      operand.words = named.words;
      return operand;
    }
  if (parse_constant(word, operand) || parse_register(word, operand))
    return operand;
  return std::nullopt;
}

// Reads `BYTE_2`, `WORD_1` or `DWORD`.
Part parse_part(std::string_view value) {
  if (take_prefix(value, "BYTE_"))
    return {8 * unsigned(leading_integer(value)), 8};
  if (take_prefix(value, "WORD_"))
    return {16 * unsigned(leading_integer(value)), 16};
  return {};
}

// Reads `[1,0,1]`.
unsigned parse_flags(std::string_view value) {
  unsigned flags = 0;
  unsigned place = 0;
  for (std::string_view flag : split(value, "[,]"))
    flags |= leading_integer(flag) << place++;
  return flags;
}

Instruction::Unused parse_unused(std::string_view value) {
  if (value == "UNUSED_PRESERVE")
    return Instruction::PRESERVE;
  return value == "UNUSED_SEXT" ? Instruction::SIGN_EXTEND : Instruction::PAD;
}

// Reads `SRC0,DST`.
unsigned parse_places(std::string_view value) {
  unsigned places = 0;
  for (std::string_view name : split(value, ","))
    places |= take_prefix(name, "SRC") ? 2 << leading_integer(name) : 1;
  return places;
}

Operand &source(Instruction &instruction, unsigned number) {
  bool writes_carry = contains(instruction.text, "_co_");
  return instruction.operands[1 + writes_carry + number];
}

using Value = std::string_view;

constexpr struct {
  std::string_view name;
  void (*apply)(Instruction &, Value);
} MODIFIERS[] = {
    {"offset", [](Instruction &to, Value value) { to.offset = leading_integer(value); }},
    {"offset0", [](Instruction &to, Value value) { to.pair_offsets[0] = leading_integer(value); }},
    {"offset1", [](Instruction &to, Value value) { to.pair_offsets[1] = leading_integer(value); }},
    {"glc", [](Instruction &to, Value) { to.glc = true; }},
    {"clamp", [](Instruction &to, Value) { to.clamp = true; }},
    {"op_sel", [](Instruction &to, Value value) { to.op_sel = parse_flags(value); }},
    {"op_sel_hi", [](Instruction &to, Value value) { to.op_sel_hi = parse_flags(value); }},
    {"neg_lo", [](Instruction &to, Value value) { to.neg_lo = parse_flags(value); }},
    {"neg_hi", [](Instruction &to, Value value) { to.neg_hi = parse_flags(value); }},
    {"gpr_idx", [](Instruction &to, Value value) { to.indexed_operands = parse_places(value); }},
    {"dst_sel", [](Instruction &to, Value value) { to.operands[0].part = parse_part(value); }},
    {"dst_unused", [](Instruction &to, Value value) { to.unused = parse_unused(value); }},
    {"src0_sel", [](Instruction &to, Value value) { source(to, 0).part = parse_part(value); }},
    {"src1_sel", [](Instruction &to, Value value) { source(to, 1).part = parse_part(value); }},
};

// Reads `name`, `name:value` or `name(value)`.
bool apply_modifier(std::string_view word, Instruction &instruction) {
  std::vector<std::string_view> pieces = split(word, ":()");
  for (const auto &modifier : MODIFIERS)
    if (pieces[0] == modifier.name) {
      modifier.apply(instruction, pieces.back());
      return true;
    }
  return std::ranges::find(IDLE_MODIFIERS, pieces[0]) != std::end(IDLE_MODIFIERS);
}

} // namespace

void InstructionSet::add(const std::string &mnemonic, const Action &action) { actions[mnemonic] = action; }

void InstructionSet::add(std::initializer_list<Row> rows) {
  for (const Row &row : rows)
    add(row.mnemonic, row.action);
}

Instruction decode(u64 address) {
  constexpr size_t LONGEST_INSTRUCTION = 8;
  static auto *const disassembler = create_disassembler();
  if (!is_global(address))
    stop("bad jump to " + hex(address));

  Instruction instruction;
  char text[256];
  auto *bytes = reinterpret_cast<u8 *>(address);
  instruction.size = LLVMDisasmInstruction(disassembler, bytes, LONGEST_INSTRUCTION, address, text, sizeof text);
  if (instruction.size == 0)
    stop("not an instruction (" + hex(load<u32>(bytes)) + ") at " + hex(address));
  instruction.text = text + strspn(text, "\t ");

  std::vector<std::string_view> words = split(instruction.text, " ");
  for (std::string_view encoding : {"_e32", "_e64", "_sdwa"})
    take_suffix(words[0], encoding);
  auto known = instruction_set().actions.find(std::string(words[0]));
  if (known == instruction_set().actions.end())
    stop("unknown instruction at " + instruction.text);
  instruction.action = &known->second;

  words.erase(words.begin());
  for (std::string_view word : words) {
    take_suffix(word, ",");
    if (std::optional<Operand> operand = parse_operand(word))
      instruction.operands.push_back(*operand);
    else if (!apply_modifier(word, instruction))
      stop("unknown operand `" + std::string(word) + "` at " + instruction.text);
  }
  return instruction;
}
