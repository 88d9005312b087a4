// The command processor: a thread for each queue takes its packets in order, and completes their signals.
#include "amd/driver/driver.h"
#include "amd/gpu/dispatch.h"
#include "common/machine.h"
#include <dlfcn.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace {

// Every kind of packet has its header and its completion signal where this kind has.
using Packet = hsa_kernel_dispatch_packet_t;

constexpr u32 MAX_QUEUES = 1024;
constexpr u32 POLL_MICROSECONDS = 100;

// The runtime frees a queue once it is stopped, so its thread looks at it only under this lock.
std::mutex queue_lock;
bool queue_is_live[MAX_QUEUES];

amd_signal_t *signal_of(hsa_signal_t handle) { return reinterpret_cast<amd_signal_t *>(handle.handle); }

bool holds(hsa_signal_condition32_t condition, i64 value, i64 wanted) {
  switch (condition) {
  case HSA_SIGNAL_CONDITION_EQ:
    return value == wanted;
  case HSA_SIGNAL_CONDITION_NE:
    return value != wanted;
  case HSA_SIGNAL_CONDITION_LT:
    return value < wanted;
  default:
    return value >= wanted;
  }
}

void wait_for_signals(const hsa_barrier_and_packet_t &packet) {
  for (hsa_signal_t handle : packet.dep_signal)
    while (handle.handle && signal_of(handle)->value != 0)
      usleep(POLL_MICROSECONDS);
}

void wait_for_value(const hsa_amd_barrier_value_packet_t &packet) {
  const amd_signal_t *signal = signal_of(packet.signal);
  while (signal && !holds(packet.cond, signal->value & packet.mask, packet.value))
    usleep(POLL_MICROSECONDS);
}

// The GPU is a library of its own, so that a process that runs no kernel need not load LLVM.
decltype(run_dispatch) *load_gpu() {
  void *library = dlopen(installed("libgfx90a.so").c_str(), RTLD_NOW);
  if (!library)
    stop(dlerror());
  return reinterpret_cast<decltype(run_dispatch) *>(dlsym(library, "run_dispatch"));
}

u8 type_of(const Packet &packet) { return __atomic_load_n(&packet.header, __ATOMIC_ACQUIRE); }

void execute(const Packet &packet, const amd_queue_t &queue, u64 index) {
  if (type_of(packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    static auto *const run = load_gpu();
    run(packet, &queue, index, set_event);
  } else if (type_of(packet) == HSA_PACKET_TYPE_BARRIER_AND) {
    wait_for_signals(load<hsa_barrier_and_packet_t>(&packet));
  } else if (type_of(packet) == HSA_PACKET_TYPE_VENDOR_SPECIFIC) {
    // The vendor's other packets tend caches, of which there are none.
    auto barrier = load<hsa_amd_barrier_value_packet_t>(&packet);
    if (barrier.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE)
      wait_for_value(barrier);
  } else {
    stop("unknown packet type " + hex(type_of(packet)));
  }
}

void complete(amd_signal_t &signal, u64 start) {
  // The signal may be freed as soon as its value changes.
  u32 event = signal.event_id;
  signal.start_ts = start;
  signal.end_ts = nanoseconds();
  __atomic_fetch_sub(&signal.value, 1, __ATOMIC_SEQ_CST);
  if (event)
    set_event(event);
}

// Waits for the packet at `index`. Returns null once the queue is stopped.
Packet *next_packet(const amd_queue_t *queue, u32 id, u64 index) {
  for (;; usleep(POLL_MICROSECONDS)) {
    std::lock_guard lock(queue_lock);
    if (!queue_is_live[id])
      return nullptr;
    Packet *packet = static_cast<Packet *>(queue->hsa_queue.base_address) + index % queue->hsa_queue.size;
    if (index < queue->write_dispatch_id && type_of(*packet) != HSA_PACKET_TYPE_INVALID)
      return packet;
  }
}

void process_queue(amd_queue_t *queue, u32 id) {
  for (u64 index = 0; Packet *packet = next_packet(queue, id, index); index++) {
    u64 start = nanoseconds();
    execute(*packet, *queue, index);
    amd_signal_t *done = signal_of(packet->completion_signal);
    packet->header = HSA_PACKET_TYPE_INVALID;
    __atomic_store_n(&queue->read_dispatch_id, index + 1, __ATOMIC_RELEASE);
    if (done)
      complete(*done, start);
  }
}

} // namespace

u32 start_queue(amd_queue_t *queue) {
  static u32 count = 0;
  std::lock_guard lock(queue_lock);
  if (count == MAX_QUEUES)
    stop("too many queues");
  queue_is_live[count] = true;
  std::thread(process_queue, queue, count).detach();
  return count++;
}

void stop_queue(u32 id) {
  std::lock_guard lock(queue_lock);
  queue_is_live[id] = false;
}
