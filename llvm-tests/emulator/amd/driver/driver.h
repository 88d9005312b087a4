// A stand-in for amdkfd, Linux's driver for AMD GPUs. It is preloaded, and ROCm's real runtimes run above it.
#pragma once

#include "common/bits.h"
#include <hsa/amd_hsa_queue.h>
#include <linux/kfd_ioctl.h>
#include <string>

// The path of `name` in the folder that holds the topology and the emulated GPU.
std::string installed(const std::string &name);

u64 nanoseconds();

// Serves one ioctl on /dev/kfd.
int serve_request(unsigned long request, void *arguments);

void set_event(u32 id);
void wait_for_events(kfd_ioctl_wait_events_args &arguments);

// Starts a thread that does what the GPU's command processor would with the queue's packets. Returns the queue's id.
u32 start_queue(amd_queue_t *queue);
void stop_queue(u32 id);
