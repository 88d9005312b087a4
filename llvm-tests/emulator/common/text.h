// Helpers for reading a disassembler's text.
#pragma once

#include "common/bits.h"
#include <string_view>
#include <vector>

// Each of these removes what it names, and says whether it was there.
bool take_prefix(std::string_view &text, std::string_view prefix);
bool take_suffix(std::string_view &text, std::string_view suffix);
bool take_around(std::string_view &text, std::string_view prefix, std::string_view suffix);

bool contains(std::string_view text, std::string_view part);
bool starts_with_digit(std::string_view text);

// The pieces between any of `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// The decimal or hexadecimal number that `text` starts with. It may be negative.
u64 leading_integer(std::string_view text);
