// Events, on which the runtime's threads sleep until a signal changes.
#include "amd/driver/driver.h"
#include <condition_variable>
#include <set>
#include <span>

namespace {

struct Events {
  std::mutex mutex;
  std::condition_variable changed;
  std::set<u32> raised;
};

// Never destroyed, since threads still wait here while the process exits.
Events &events() {
  static auto *const all = new Events;
  return *all;
}

} // namespace

void set_event(u32 id) {
  std::lock_guard lock(events().mutex);
  events().raised.insert(id);
  events().changed.notify_all();
}

void wait_for_events(kfd_ioctl_wait_events_args &arguments) {
  // An event wakes only one waiter. Any other looks at its signal again after this long.
  constexpr u32 LONGEST_WAIT_MS = 20;
  std::span awaited(reinterpret_cast<const kfd_event_data *>(arguments.events_ptr), arguments.num_events);
  auto take_any = [&] {
    size_t taken = 0;
    for (const kfd_event_data &event : awaited)
      taken += events().raised.erase(event.event_id);
    return taken > 0;
  };
  std::unique_lock lock(events().mutex);
  std::chrono::milliseconds timeout(std::min(arguments.timeout, LONGEST_WAIT_MS));
  bool raised = events().changed.wait_for(lock, timeout, take_any);
  arguments.wait_result = raised ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
}
