// Runs a warp's groups of threads, splits them at branches, and joins them at barriers.
#include "nvidia/warp.h"
#include "nvidia/lane.h"
#include "nvidia/system_calls.h"
#include <algorithm>

void Warp::resume(LaneMask lanes) {
  while (lanes) {
    u64 pc = threads[*Lanes{lanes}].pc;
    LaneMask together = 0;
    for (unsigned lane : Lanes{lanes})
      if (threads[lane].pc == pc) {
        together |= 1u << lane;
        threads[lane].state = Thread::RUNNING;
      }
    ready.push_back(together);
    lanes &= ~together;
  }
}

void Warp::run() {
  group = ready.front();
  ready.pop_front();
  if (is_system_call(threads[*Lanes{group}].pc)) {
    for (unsigned lane : Lanes{group})
      make_system_call(block, threads[lane]);
  } else {
    run_to_branch();
  }

  LaneMask running = 0;
  for (unsigned lane : Lanes{group})
    running |= (threads[lane].state == Thread::RUNNING) << lane;
  size_t others = ready.size();
  resume(running);
  // As in hardware, a group mostly goes on. It gives way now and then, since it may spin on a lock that another holds.
  constexpr unsigned TURNS_IN_A_ROW = 64;
  if (++turns % TURNS_IN_A_ROW != 0)
    std::rotate(ready.begin(), ready.begin() + others, ready.end());
  if (running != group)
    release_barriers();
}

void Warp::run_to_branch() {
  for (u64 pc = threads[*Lanes{group}].pc;;) {
    const Instruction &instruction = block.kernel.module->code.at(pc);
    if (++block.executed > INSTRUCTION_LIMIT)
      stop("the kernel does not end at " + instruction.text);
    pc += INSTRUCTION_SIZE;
    LaneMask enabled = 0;
    for (unsigned lane : Lanes{group}) {
      threads[lane].pc = pc;
      enabled |= Lane(*this, instruction, lane).test(instruction.guard) << lane;
    }
    if (instruction.is_uniform)
      enabled &= -enabled;
    if (enabled)
      instruction.opcode->execute(*this, instruction, enabled);
    if (instruction.opcode->flow == Opcode::MAY_DIVERGE)
      return;
  }
}

void Warp::release_barriers() {
  for (unsigned lane : Lanes{live}) {
    const Thread &thread = threads[lane];
    if (thread.state != Thread::AT_CONVERGENCE_BARRIER && thread.state != Thread::AT_WARP_BARRIER)
      continue;
    LaneMask needed = thread.state == Thread::AT_WARP_BARRIER ? thread.awaited : thread.convergence[thread.awaited];
    needed = (needed & live) | 1u << lane;
    LaneMask arrived = 0;
    for (unsigned other : Lanes{needed})
      arrived |= (threads[other].state == thread.state && threads[other].pc == thread.pc) << other;
    if (arrived == needed)
      resume(needed);
  }
}
