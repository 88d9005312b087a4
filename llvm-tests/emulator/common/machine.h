// What the two emulated GPUs have in common: the layout of memory, and how a run is stopped.
#pragma once

#include "common/bits.h"
#include <string>

// Global memory is the process's own. A generic pointer reaches the other two kinds through these windows, which lie
// above any address of the host.
constexpr u64 SHARED_WINDOW = 1ull << 48;
constexpr u64 PRIVATE_WINDOW = 2ull << 48;
constexpr u64 WINDOW_SIZE = 1ull << 32;

constexpr u64 HOST_ADDRESS_LIMIT = 1ull << 47;
constexpr u64 NULL_PAGES = 1 << 16;
constexpr u64 DEVICE_MEMORY = 4ull << 30;

constexpr bool in_window(u64 address, u64 window) { return address - window < WINDOW_SIZE; }
constexpr bool is_global(u64 address) { return address >= NULL_PAGES && address < HOST_ADDRESS_LIMIT; }

// Registers and memory start with this in each byte, so that a read of what was never written shows.
constexpr u8 POISON = 0xcd;
constexpr u32 POISON_WORD = POISON * 0x01010101u;

// A launch that runs more instructions than this is taken never to end.
constexpr u64 INSTRUCTION_LIMIT = 100'000'000;

// Prints "GPU fault: `why`", and ends the process.
[[noreturn]] void stop(const std::string &why);

// Ends a launch that has `executed` so many instructions, each counted once for its wave or warp. If the environment
// has `OFFLINK_INSTRUCTION_COUNTS`, the number becomes a line of the file that it names.
void record_launch(u64 executed);

std::string hex(u64 value);
