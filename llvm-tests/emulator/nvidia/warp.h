// The state of a block, its warps and their threads.
#pragma once

#include "common/machine.h"
#include "nvidia/launch.h"
#include <array>
#include <deque>

constexpr unsigned WARP_SIZE = 32;
constexpr unsigned BARRIERS = 16;

struct Block {
  const Kernel &kernel;
  // Constant bank 0, which holds the launch's sizes and arguments.
  std::vector<u8> launch_bank;
  Dim3 id;
  std::vector<u8> shared;
  // Over the whole launch.
  u64 executed;
};

struct Thread {
  enum State { RUNNING, AT_CONVERGENCE_BARRIER, AT_WARP_BARRIER, AT_BLOCK_BARRIER, EXITED };

  State state = EXITED;
  u64 pc = 0;
  Dim3 id{};
  std::vector<u32> registers;
  u8 predicates = 0;
  std::vector<u8> stack;
  // The lanes that each convergence barrier waits for.
  std::array<LaneMask, BARRIERS> convergence{};
  // The number of the barrier that the thread waits at, or a warp barrier's lanes.
  u32 awaited = 0;
  // How many threads a block barrier waits for. 0 means all.
  u32 arrivals = 0;
};

// Each thread has its own program counter. Threads that are ready and have the same one form a group, and run together.
struct Warp {
  Block &block;
  std::array<Thread, WARP_SIZE> threads;
  LaneMask live = 0;
  std::array<u32, 64> uniform_registers;
  u8 uniform_predicates = 0;
  // The lanes that run now, whatever the instruction's guard.
  LaneMask group = 0;

  explicit Warp(Block &block) : block(block) { uniform_registers.fill(POISON_WORD); }

  bool is_ready() const { return !ready.empty(); }
  void resume(LaneMask lanes);

  // Runs the first group up to its next branch or barrier.
  void run();

private:
  void run_to_branch();
  void release_barriers();

  std::deque<LaneMask> ready;
  unsigned turns = 0;
};
