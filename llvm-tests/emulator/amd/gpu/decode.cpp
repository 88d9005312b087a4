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

// These say how to cache or what to wait for, or repeat what the operands or `Instruction::immediate` show.
constexpr std::string_view IDLE_MODIFIERS[] = {"slc",    "scc",   "offen",   "vmcnt", "lgkmcnt",
                                               "expcnt", "hwreg", "sendmsg", "gds"};

// These write one half of their destination and keep the other. Every other 16-bit result clears the upper half.
constexpr std::string_view KEEP_OTHER_HALF[] = {
    "v_add_i16",   "v_sub_i16",  "v_mad_i16",       "v_mad_u16",  "v_mad_f16",  "v_mac_f16",       "v_madak_f16",
    "v_madmk_f16", "v_fma_f16",  "v_div_fixup_f16", "v_min3_i16", "v_min3_u16", "v_min3_f16",      "v_max3_i16",
    "v_max3_u16",  "v_max3_f16", "v_med3_i16",      "v_med3_u16", "v_med3_f16", "v_fma_mixlo_f16", "v_fma_mixhi_f16"};

const InstructionSet &instruction_set() {
  static const InstructionSet *const set = [] {
    auto *all = new InstructionSet;
    for (auto add : {add_comparisons, add_control, add_cross_lane, add_hardware_state, add_matrix, add_memory,
                     add_packed, add_scalar, add_transcendental, add_vector_float, add_vector_integer})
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

// Reads `[1,0,1]` as fields of `width` bits, the lowest first.
unsigned parse_flags(std::string_view value, unsigned width = 1) {
  unsigned flags = 0;
  unsigned place = 0;
  for (std::string_view flag : split(value, "[,]"))
    flags |= leading_integer(flag) << width * place++;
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
    {"mul", [](Instruction &to, Value value) { to.scale = leading_integer(value); }},
    {"div", [](Instruction &to, Value value) { to.scale = 1.0f / leading_integer(value); }},
    {"op_sel", [](Instruction &to, Value value) { to.op_sel = parse_flags(value); }},
    {"op_sel_hi", [](Instruction &to, Value value) { to.op_sel_hi = parse_flags(value); }},
    {"neg_lo", [](Instruction &to, Value value) { to.neg_lo = parse_flags(value); }},
    {"neg_hi", [](Instruction &to, Value value) { to.neg_hi = parse_flags(value); }},
    {"gpr_idx", [](Instruction &to, Value value) { to.indexed_operands = parse_places(value); }},
    {"dst_sel", [](Instruction &to, Value value) { to.operands[0].part = parse_part(value); }},
    {"dst_unused", [](Instruction &to, Value value) { to.unused = parse_unused(value); }},
    {"src0_sel", [](Instruction &to, Value value) { source(to, 0).part = parse_part(value); }},
    {"src1_sel", [](Instruction &to, Value value) { source(to, 1).part = parse_part(value); }},
    {"row_mask", [](Instruction &to, Value value) { to.dpp.row_mask = leading_integer(value); }},
    {"bank_mask", [](Instruction &to, Value value) { to.dpp.bank_mask = leading_integer(value); }},
    {"bound_ctrl", [](Instruction &to, Value) { to.dpp.bound_ctrl = true; }},
    {"cbsz", [](Instruction &to, Value value) { to.cbsz = leading_integer(value); }},
    {"abid", [](Instruction &to, Value value) { to.abid = leading_integer(value); }},
    {"blgp", [](Instruction &to, Value value) { to.blgp = leading_integer(value); }},
};

void apply_dpp_control(Dpp::Control control, Value value, Instruction &instruction) {
  Operand &first_source = source(instruction, 0);
  first_source.moved_by_dpp = true;
  instruction.dpp.operand = &first_source - instruction.operands.data();
  instruction.dpp.control = control;
  instruction.dpp.argument = value.starts_with('[') ? parse_flags(value, 2) : leading_integer(value);
}

// Reads `name`, `name:value` or `name(value)`.
bool apply_modifier(std::string_view word, Instruction &instruction) {
  std::vector<std::string_view> pieces = split(word, ":()");
  for (const auto &modifier : MODIFIERS)
    if (pieces[0] == modifier.name) {
      modifier.apply(instruction, pieces.back());
      return true;
    }
  if (Dpp::Control control = find_dpp_control(pieces[0])) {
    apply_dpp_control(control, pieces.back(), instruction);
    return true;
  }
  return std::ranges::find(IDLE_MODIFIERS, pieces[0]) != std::end(IDLE_MODIFIERS);
}

// Outside the packed instructions, `op_sel` has a bit for each source and then one for the destination. A set bit
// selects the upper half of that operand.
void select_halves(std::string_view mnemonic, Instruction &instruction) {
  constexpr Part UPPER_HALF{16, 16};
  auto &operands = instruction.operands;
  bool is_packed = mnemonic.starts_with("v_pk_") || mnemonic.starts_with("v_dot") || mnemonic.starts_with("v_fma_mix");
  if (std::ranges::find(KEEP_OTHER_HALF, mnemonic) != std::end(KEEP_OTHER_HALF)) {
    operands[0].part = mnemonic == "v_fma_mixhi_f16" ? UPPER_HALF : Part{0, 16};
    instruction.unused = Instruction::PRESERVE;
  }
  if (!is_packed)
    for (unsigned place : Lanes{instruction.op_sel})
      operands[(place + 1) % operands.size()].part = UPPER_HALF;
}

// Removes the spaces within parentheses, so that `hwreg(HW_REG_MODE, 0, 2)` is one word.
std::string join_formulas(std::string_view text) {
  std::string joined;
  int depth = 0;
  for (char character : text) {
    depth += (character == '(') - (character == ')');
    if (character != ' ' || depth == 0)
      joined += character;
  }
  return joined;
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
  instruction.immediate = load<u16>(bytes);

  std::string joined = join_formulas(instruction.text);
  std::vector<std::string_view> words = split(joined, " ");
  std::string_view mnemonic = words[0];
  for (std::string_view encoding : {"_e32", "_e64", "_sdwa", "_dpp"})
    take_suffix(mnemonic, encoding);
  auto known = instruction_set().actions.find(std::string(mnemonic));
  if (known == instruction_set().actions.end())
    stop("unknown instruction at " + instruction.text);
  instruction.action = &known->second;
  // The disassembler omits a modifier that has its default value, and these have another default than the rest.
  if (mnemonic.starts_with("v_fma_mix"))
    instruction.op_sel_hi = 0;

  words.erase(words.begin());
  for (std::string_view word : words) {
    take_suffix(word, ",");
    if (std::optional<Operand> operand = parse_operand(word))
      instruction.operands.push_back(*operand);
    else if (!apply_modifier(word, instruction))
      stop("unknown operand `" + std::string(word) + "` at " + instruction.text);
  }
  select_halves(mnemonic, instruction);
  return instruction;
}
