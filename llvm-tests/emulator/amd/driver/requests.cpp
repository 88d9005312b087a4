// The ioctls of /dev/kfd. One that is not named here succeeds and does nothing.
#include "amd/driver/driver.h"
#include "common/machine.h"
#include <atomic>
#include <cstddef>
#include <ctime>

namespace {

constexpr u32 GPU_ID = 4242; // As in make-topology.
constexpr u64 PAGE = 4096;

// Where things lie in the device's files.
constexpr u64 EVENT_PAGE_OFFSET = PAGE;
constexpr u64 DOORBELL_OFFSET = 2 * PAGE;
constexpr u64 FIRST_MEMORY_OFFSET = 256 * PAGE;

void get_version(kfd_ioctl_get_version_args &arguments) { arguments = {.major_version = 1, .minor_version = 11}; }

void get_apertures(kfd_ioctl_get_process_apertures_new_args &arguments) {
  arguments.num_of_nodes = 1;
  *reinterpret_cast<kfd_process_device_apertures *>(arguments.kfd_process_device_apertures_ptr) = {
      .lds_base = SHARED_WINDOW,
      .lds_limit = SHARED_WINDOW + WINDOW_SIZE - 1,
      .scratch_base = PRIVATE_WINDOW,
      .scratch_limit = PRIVATE_WINDOW + WINDOW_SIZE - 1,
      .gpuvm_base = 4 * PAGE,
      .gpuvm_limit = HOST_ADDRESS_LIMIT - 1,
      .gpu_id = GPU_ID,
      .pad = 0,
  };
}

void get_clocks(kfd_ioctl_get_clock_counters_args &arguments) {
  arguments.gpu_clock_counter = arguments.cpu_clock_counter = arguments.system_clock_counter = nanoseconds();
  arguments.system_clock_freq = 1'000'000'000;
}

void allocate(kfd_ioctl_alloc_memory_of_gpu_args &arguments) {
  static std::atomic<u64> next_handle = 1;
  static std::atomic<u64> next_offset = FIRST_MEMORY_OFFSET;
  arguments.handle = next_handle++;
  if (!(arguments.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR))
    arguments.mmap_offset = next_offset.fetch_add((arguments.size + PAGE - 1) / PAGE * PAGE);
}

void get_free_memory(kfd_ioctl_get_available_memory_args &arguments) { arguments.available = DEVICE_MEMORY; }
void map_memory(kfd_ioctl_map_memory_to_gpu_args &arguments) { arguments.n_success = arguments.n_devices; }
void unmap_memory(kfd_ioctl_unmap_memory_from_gpu_args &arguments) { arguments.n_success = arguments.n_devices; }
void set_xnack(kfd_ioctl_set_xnack_mode_args &arguments) { arguments.xnack_enabled = 0; }

void create_event(kfd_ioctl_create_event_args &arguments) {
  static std::atomic<u32> next_id = 1;
  arguments.event_id = arguments.event_slot_index = arguments.event_trigger_data = next_id++;
  arguments.event_page_offset = EVENT_PAGE_OFFSET;
}

void signal_event(kfd_ioctl_set_event_args &arguments) { set_event(arguments.event_id); }

void create_queue(kfd_ioctl_create_queue_args &arguments) {
  if (arguments.queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL)
    stop("only AQL queues are emulated");
  // The driver is told only of the queue's counters, which are fields of the runtime's own record.
  u64 record = arguments.write_pointer_address - offsetof(amd_queue_t, write_dispatch_id);
  arguments.queue_id = start_queue(reinterpret_cast<amd_queue_t *>(record));
  arguments.doorbell_offset = DOORBELL_OFFSET + arguments.queue_id * sizeof(u64);
}

void destroy_queue(kfd_ioctl_destroy_queue_args &arguments) { stop_queue(arguments.queue_id); }

template <class Arguments> void call(void (*handler)(Arguments &), void *arguments) {
  handler(*static_cast<Arguments *>(arguments));
}

template <auto Handler> void untyped(void *arguments) { call(Handler, arguments); }

constexpr struct {
  unsigned long request;
  void (*serve)(void *);
} REQUESTS[] = {
    {AMDKFD_IOC_GET_VERSION, untyped<get_version>},
    {AMDKFD_IOC_GET_PROCESS_APERTURES_NEW, untyped<get_apertures>},
    {AMDKFD_IOC_GET_CLOCK_COUNTERS, untyped<get_clocks>},
    {AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, untyped<allocate>},
    {AMDKFD_IOC_AVAILABLE_MEMORY, untyped<get_free_memory>},
    {AMDKFD_IOC_MAP_MEMORY_TO_GPU, untyped<map_memory>},
    {AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU, untyped<unmap_memory>},
    {AMDKFD_IOC_SET_XNACK_MODE, untyped<set_xnack>},
    {AMDKFD_IOC_CREATE_EVENT, untyped<create_event>},
    {AMDKFD_IOC_SET_EVENT, untyped<signal_event>},
    {AMDKFD_IOC_WAIT_EVENTS, untyped<wait_for_events>},
    {AMDKFD_IOC_CREATE_QUEUE, untyped<create_queue>},
    {AMDKFD_IOC_DESTROY_QUEUE, untyped<destroy_queue>},
};

} // namespace

u64 nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1'000'000'000ull + time.tv_nsec;
}

int serve_request(unsigned long request, void *arguments) {
  // The rest of a request is the size of its arguments, which grows between versions of Linux.
  for (const auto &known : REQUESTS)
    if (_IOC_NR(known.request) == _IOC_NR(request))
      known.serve(arguments);
  return 0;
}
