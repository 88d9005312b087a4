// Sets up a launch as the driver would, and runs its blocks one after another.
#include "nvidia/launch.h"
#include "nvidia/warp.h"
#include <algorithm>
#include <mutex>
#include <utility>

namespace {

// The start of constant bank 0, as far as ptxas has been seen to read it.
struct LaunchConstants {
  Dim3 block;
  Dim3 grid;
  u64 shared_window;
  u64 local_window;
  u32 stack_top;
  u32 dynamic_shared_size;
  u64 unknown[4];
  u64 user_constants;
};

constexpr unsigned USER_BANK = 3;
constexpr size_t PARAMETER_OFFSET = 0x160;

u32 stack_size(const Kernel &kernel) {
  if (kernel.stack_size == Kernel::UNBOUNDED_STACK)
    return stack_limit;
  // The linker does not count an `alloca`, so a program that has one raises the limit for all of its kernels.
  return stack_limit > DEFAULT_STACK_LIMIT ? std::max<u32>(kernel.stack_size, stack_limit) : kernel.stack_size;
}

std::vector<u8> fill_launch_bank(const Kernel &kernel, const LaunchShape &shape, void *const *arguments) {
  std::vector<u8> bank(std::max(kernel.bank(0).size(), PARAMETER_OFFSET), POISON);
  auto constants = load<LaunchConstants>(bank.data());
  constants.block = shape.block;
  constants.grid = shape.grid;
  constants.shared_window = SHARED_WINDOW;
  constants.local_window = PRIVATE_WINDOW;
  constants.stack_top = stack_size(kernel);
  constants.dynamic_shared_size = shape.dynamic_shared_size;
  constants.user_constants = to_bits(kernel.bank(USER_BANK).data());
  memcpy(bank.data(), &constants, sizeof constants);
  for (auto [ordinal, parameter] : kernel.parameters) {
    if (PARAMETER_OFFSET + parameter.offset + parameter.size > bank.size())
      stop("a parameter lies outside the kernel's constant bank");
    memcpy(&bank[PARAMETER_OFFSET + parameter.offset], arguments[ordinal], parameter.size);
  }
  return bank;
}

std::deque<Warp> start_warps(Block &block, const Dim3 &size) {
  std::deque<Warp> warps;
  for (u32 index = 0; index < size.count(); index++) {
    unsigned lane = index % WARP_SIZE;
    Warp &warp = lane == 0 ? warps.emplace_back(block) : warps.back();
    warp.live |= 1u << lane;
    Thread &thread = warp.threads[lane];
    thread.pc = block.kernel.entry;
    thread.id = size.at(index);
    thread.registers.assign(block.kernel.registers, POISON_WORD);
    thread.stack.assign(stack_size(block.kernel), POISON);
  }
  for (Warp &warp : warps)
    warp.resume(warp.live);
  return warps;
}

// Resumes the threads for which `may_go` holds, and says whether there were any.
template <class Predicate> bool resume_if(std::deque<Warp> &warps, Predicate may_go) {
  bool any = false;
  for (Warp &warp : warps) {
    LaneMask lanes = 0;
    for (unsigned lane : Lanes{warp.live})
      lanes |= may_go(warp.threads[lane]) << lane;
    warp.resume(lanes);
    any |= lanes != 0;
  }
  return any;
}

// Says where the threads wait, with a line for each run of threads that wait at one instruction.
std::string describe_waits(const std::deque<Warp> &warps) {
  std::string text;
  u64 previous = 0;
  for (size_t index = 0; index < warps.size(); index++)
    for (unsigned lane : Lanes{warps[index].live}) {
      u64 pc = warps[index].threads[lane].pc - INSTRUCTION_SIZE;
      Code &code = warps[index].block.kernel.module->code;
      if (std::exchange(previous, pc) != pc)
        text += "\n  from thread " + std::to_string(index * WARP_SIZE + lane) + ": " + hex(pc - code.base) + " " +
                code.at(pc).text;
    }
  return text;
}

// Called when every thread waits or has exited. Returns whether any is left.
bool unblock(std::deque<Warp> &warps) {
  u32 live = 0;
  std::array<u32, BARRIERS> arrived{};
  for (const Warp &warp : warps)
    for (unsigned lane : Lanes{warp.live}) {
      live++;
      if (const Thread &thread = warp.threads[lane]; thread.state == Thread::AT_BLOCK_BARRIER)
        arrived.at(thread.awaited)++;
    }
  auto barrier_is_full = [&](const Thread &thread) {
    u32 needed = thread.arrivals ? thread.arrivals : live;
    return thread.state == Thread::AT_BLOCK_BARRIER && arrived[thread.awaited] >= needed;
  };
  // Convergence only saves time, and hardware gives it up when the other threads are blocked.
  auto awaits_convergence = [](const Thread &thread) { return thread.state == Thread::AT_CONVERGENCE_BARRIER; };
  if (live > 0 && !resume_if(warps, barrier_is_full) && !resume_if(warps, awaits_convergence))
    stop("deadlock" + describe_waits(warps));
  return live > 0;
}

void run_block(std::deque<Warp> warps) {
  for (bool moved = true; moved || unblock(warps);) {
    moved = false;
    for (Warp &warp : warps)
      if (warp.is_ready()) {
        warp.run();
        moved = true;
      }
  }
}

} // namespace

void launch(const Kernel &kernel, const LaunchShape &shape, void *const *arguments) {
  // With one kernel running at a time, every instruction is atomic.
  static std::mutex gpu;
  std::lock_guard lock(gpu);

  Block block{kernel, fill_launch_bank(kernel, shape, arguments), {}, {}, 0};
  for (u32 index = 0; index < shape.grid.count(); index++) {
    block.id = shape.grid.at(index);
    block.shared.assign(kernel.shared_size + shape.dynamic_shared_size, POISON);
    run_block(start_warps(block, shape.block));
  }
  record_launch(block.executed);
}
