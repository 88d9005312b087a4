// Helpers for reading a disassembler's text.
#include "common/text.h"
#include <charconv>

bool take_prefix(std::string_view &text, std::string_view prefix) { return take_around(text, prefix, ""); }
bool take_suffix(std::string_view &text, std::string_view suffix) { return take_around(text, "", suffix); }

bool take_around(std::string_view &text, std::string_view prefix, std::string_view suffix) {
  if (text.size() < prefix.size() + suffix.size() || !text.starts_with(prefix) || !text.ends_with(suffix))
    return false;
  text.remove_prefix(prefix.size());
  text.remove_suffix(suffix.size());
  return true;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    size_t end = text.find_first_of(separators, start);
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

u64 leading_integer(std::string_view text) {
  bool negative = take_prefix(text, "-");
  int base = take_prefix(text, "0x") ? 16 : 10;
  u64 value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return negative ? -value : value;
}
