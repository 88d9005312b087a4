// The emulated gfx90a, as its driver sees it.
#pragma once

#include <cstdint>
#include <hsa/hsa.h>

// Runs a kernel to its end. `index` is the packet's place in `queue`. The kernel calls `interrupt` to set an event.
extern "C" void run_dispatch(const hsa_kernel_dispatch_packet_t &packet, const void *queue, uint64_t index,
                             void (*interrupt)(uint32_t event));
