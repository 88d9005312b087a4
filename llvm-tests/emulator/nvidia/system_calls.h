// The functions that a cubin leaves undefined, and NVIDIA's driver supplies.
#pragma once

#include "common/bits.h"
#include <string_view>

struct Block;
struct Thread;

// 0 if the driver has no such function.
u64 system_call_address(std::string_view name);
bool is_system_call(u64 address);

// Does the work of the function that `thread` has reached, and returns from it.
void make_system_call(Block &block, Thread &thread);
