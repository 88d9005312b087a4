// Parses a line of nvdisasm's, such as `@!P0 LDG.E.64 R2, [R4.64+0x8]`.
#include "common/machine.h"
#include "common/text.h"
#include "nvidia/instruction.h"
#include <algorithm>

namespace {

class Parser {
public:
  Parser(const std::string &text, const u8 *encoding) : text(text), encoding(encoding) {}

  Instruction instruction() const {
    Instruction instruction;
    instruction.text = text;
    // nvdisasm puts a space into the constant operand of an operation on halves, as in `c[0x0] [0x168]`.
    std::string joined = text;
    if (size_t gap = joined.find("] ["); gap != std::string::npos)
      joined.erase(gap + 1, 1);
    std::vector<std::string_view> words = split(joined, " ,");
    auto next = words.begin();
    if (take_prefix(*next, "@"))
      instruction.guard = operand(*next++);
    read_opcode(*next++, instruction);
    // DEPBAR's operands name scoreboards, of which there are none.
    for (; next != words.end() && instruction.opcode->name != "DEPBAR"; ++next) {
      Operand parsed = operand(*next);
      // An immediate pair of halves is printed as two numbers, and the first has already got the bits of both.
      bool follows_real = !instruction.operands.empty() && instruction.operands.back().kind == Operand::REAL;
      if (parsed.kind != Operand::REAL || !follows_real)
        instruction.operands.push_back(parsed);
    }
    return instruction;
  }

private:
  [[noreturn]] void unknown(const char *what, std::string_view word) const {
    stop(std::string("unknown ") + what + " `" + std::string(word) + "` at " + text);
  }

  const Opcode &find_opcode(std::string_view name) const {
    for (auto table : {collective_opcodes, control_opcodes, half_opcodes, integer_opcodes, memory_opcodes, move_opcodes,
                       real_opcodes})
      for (const Opcode &opcode : table())
        if (opcode.name == name)
          return opcode;
    stop("unknown instruction at " + text);
  }

  void read_opcode(std::string_view word, Instruction &instruction) const {
    instruction.is_uniform = take_prefix(word, "U");
    std::vector<std::string_view> parts = split(word, ".");
    instruction.opcode = &find_opcode(parts[0]);
    std::vector<std::string_view> known = split(instruction.opcode->modifiers, " ");
    for (std::string_view modifier : std::span(parts).subspan(1)) {
      if (std::ranges::find(known, modifier) == known.end())
        unknown("modifier", modifier);
      instruction.modifiers.emplace_back(modifier);
    }
  }

  Operand operand(std::string_view word) const {
    Operand operand;
    if (read_number(word, operand))
      return operand;
    take_suffix(word, ".reuse");
    read_halves(word, operand);
    take_suffix(word, ".reuse");
    operand.inverted = take_prefix(word, "!") || take_prefix(word, "~");
    operand.negated = take_prefix(word, "-");
    operand.absolute = take_around(word, "|", "|");
    if (word.starts_with("SR")) {
      operand.kind = Operand::SPECIAL;
      operand.name = word;
    } else if (word.starts_with("[") || word.starts_with("c[")) {
      read_address(word, operand);
    } else {
      read_register(word, operand);
    }
    return operand;
  }

  // Takes a suffix such as `.H0_H0` off `word`.
  static void read_halves(std::string_view &word, Operand &operand) {
    if (take_suffix(word, ".H0_H0"))
      operand.halves = {0, 0};
    else if (take_suffix(word, ".H1_H1"))
      operand.halves = {1, 1};
  }

  bool read_number(std::string_view word, Operand &operand) const {
    std::string_view digits = word.substr(word.starts_with('-') || word.starts_with('+'));
    if (digits.starts_with("0x")) {
      operand.kind = Operand::IMMEDIATE;
      operand.value = leading_integer(word);
      return true;
    }
    if (!starts_with_digit(digits) && digits != "INF" && !digits.ends_with("NAN"))
      return false;
    // The text of a NaN lacks its bits. They are the second word of the encoding.
    operand.kind = Operand::REAL;
    operand.value = load<u32>(encoding + sizeof(u32));
    return true;
  }

  // Reads `R7`, `URZ`, `P0`, `PR` or `B1`, and what follows it after dots.
  void read_register(std::string_view word, Operand &operand) const {
    std::vector<std::string_view> parts = split(word, ".");
    std::string_view name = parts[0];
    operand.is_uniform = take_prefix(name, "U");
    if (name == "PR") {
      operand.kind = Operand::ALL_PREDICATES;
    } else if (take_prefix(name, "R")) {
      operand.kind = Operand::REGISTER;
      operand.index = name == "Z" ? ZERO_REGISTER : leading_integer(name);
    } else if (take_prefix(name, "P")) {
      operand.kind = Operand::PREDICATE;
      operand.index = name == "T" ? TRUE_PREDICATE : leading_integer(name);
    } else if (take_prefix(name, "B") && starts_with_digit(name)) {
      operand.kind = Operand::BARRIER;
      operand.index = leading_integer(name);
    } else {
      unknown("operand", word);
    }
    for (std::string_view suffix : std::span(parts).subspan(1))
      read_suffix(suffix, operand);
  }

  void read_suffix(std::string_view suffix, Operand &operand) const {
    if (suffix.size() == 2 && (suffix[0] == 'B' || suffix[0] == 'H'))
      operand.first_bit = (suffix[0] == 'B' ? 8 : 16) * leading_integer(suffix.substr(1));
    else if (take_prefix(suffix, "X"))
      operand.scale = leading_integer(suffix);
    else if (suffix == "U32")
      operand.has_narrow_index = true;
    else if (suffix != "64" && suffix != "reuse")
      unknown("suffix", suffix);
  }

  // Reads `[R0.X4+UR4+0x10]` or `c[0x3][R0+-0x8]`.
  void read_address(std::string_view word, Operand &operand) const {
    bool is_constant = take_prefix(word, "c[");
    if (is_constant)
      operand.bank = leading_integer(word);
    operand.index = ZERO_REGISTER;
    for (std::string_view term : split(word.substr(word.find('[')), "[+]")) {
      if (term.starts_with("R")) {
        read_register(term, operand);
      } else if (term.starts_with("UR")) {
        Operand base;
        read_register(term, base);
        operand.uniform_base = base.index;
      } else if (term.starts_with(".")) {
        read_suffix(term.substr(1), operand);
      } else {
        operand.value += leading_integer(term);
      }
    }
    operand.kind = is_constant ? Operand::CONSTANT : Operand::MEMORY;
  }

  const std::string &text;
  const u8 *encoding;
};

} // namespace

Instruction parse(const std::string &text, const u8 *encoding) { return Parser(text, encoding).instruction(); }

bool Instruction::has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

void Instruction::set_immediate(u64 value) {
  auto immediate = std::ranges::find(operands, Operand::IMMEDIATE, &Operand::kind);
  if (immediate == operands.end())
    stop("nothing to relocate at " + text);
  immediate->value = value;
}
