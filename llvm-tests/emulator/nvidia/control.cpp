// Branches, calls and barriers. When one of these runs, each thread's pc is already that of the next instruction.
#include "nvidia/lane.h"

namespace {

// Beside its guard, such an instruction may have a predicate as its first operand.
bool is_taken(const Lane &lane) { return lane.operands.empty() || !lane.is_predicate(0) || lane.predicate(0); }

// The last operand, plus the register pair before it if there is one.
u64 target(const Lane &lane) {
  u64 address = lane.has("ABS") ? 0 : lane.warp.block.kernel.module->code.base;
  for (unsigned place = 0; place < lane.operands.size(); place++)
    if (!lane.is_predicate(place))
      address += lane.wide_bits(place);
  return address;
}

void jump(const Lane &lane) {
  if (is_taken(lane))
    lane.thread.pc = target(lane);
}

void branch(const Lane &lane) {
  if (!lane.has("DIV") && !lane.has("CONV")) {
    jump(lane);
    return;
  }
  // These ask whether the lanes of a mask run together.
  unsigned last = lane.operands.size() - 1;
  bool diverged = lane.integer(last - 1) & lane.warp.live & ~lane.warp.group;
  if (is_taken(lane) && diverged == lane.has("DIV"))
    lane.thread.pc = lane.warp.block.kernel.module->code.base + lane.wide_bits(last);
}

void branch_indirectly(const Lane &lane) {
  unsigned first = lane.is_predicate(0);
  if (is_taken(lane))
    lane.thread.pc += lane.wide_bits(first) + (first + 1 < lane.operands.size() ? lane.wide_bits(first + 1) : 0);
}

void read_pc(const Lane &lane) { lane.set_wide(0, lane.thread.pc - INSTRUCTION_SIZE); }

void exit_thread(const Lane &lane) {
  if (!is_taken(lane))
    return;
  lane.thread.state = Thread::EXITED;
  lane.warp.live &= ~(1u << lane.number);
}

void trap(const Lane &lane) { lane.fault("trap"); }

void start_convergence(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  for (unsigned lane : Lanes{lanes})
    warp.threads[lane].convergence.at(instruction.operands[0].index) = lanes;
}

void leave_convergence(const Lane &lane) {
  if (is_taken(lane))
    for (Thread &thread : lane.warp.threads)
      thread.convergence.at(lane.operands.back().index) &= ~(1u << lane.number);
}

// A function saves and restores the convergence barriers that it uses.
void move_barrier(const Lane &lane) {
  if (lane.operands[0].kind == Operand::BARRIER) {
    lane.thread.convergence.at(lane.operands[0].index) = lane.bits(1);
    return;
  }
  LaneMask &barrier = lane.thread.convergence.at(lane.operands[1].index);
  lane.set(0, barrier);
  if (lane.has("CLEAR"))
    barrier = 0;
}

void await_convergence(const Lane &lane) {
  if (!is_taken(lane))
    return;
  lane.thread.state = Thread::AT_CONVERGENCE_BARRIER;
  lane.thread.awaited = lane.operands.back().index;
}

void await_lanes(const Lane &lane) {
  if (!is_taken(lane))
    return;
  lane.thread.state = Thread::AT_WARP_BARRIER;
  lane.thread.awaited = lane.integer(lane.operands.size() - 1);
}

void await_block(const Lane &lane) {
  lane.thread.state = Thread::AT_BLOCK_BARRIER;
  lane.thread.awaited = lane.bits(0) % BARRIERS;
  lane.thread.arrivals = lane.operands.size() > 1 ? lane.bits(1) : 0;
}

// Each instruction is done before the next starts, and there are no caches.
void do_nothing(Warp &, const Instruction &, LaneMask) {}

constexpr Opcode CONTROL[] = {
    {"BRA", "DIV CONV", per_lane<branch>, Opcode::MAY_DIVERGE},
    {"BRX", "", per_lane<branch_indirectly>, Opcode::MAY_DIVERGE},
    {"BRXU", "", per_lane<branch_indirectly>, Opcode::MAY_DIVERGE},
    {"CALL", "ABS REL NOINC", per_lane<jump>, Opcode::MAY_DIVERGE},
    {"RET", "ABS REL NODEC", per_lane<jump>, Opcode::MAY_DIVERGE},
    {"EXIT", "", per_lane<exit_thread>, Opcode::MAY_DIVERGE},
    {"BSYNC", "", per_lane<await_convergence>, Opcode::MAY_DIVERGE},
    {"WARPSYNC", "EXCLUSIVE", per_lane<await_lanes>, Opcode::MAY_DIVERGE},
    {"BAR", "SYNC DEFER_BLOCKING", per_lane<await_block>, Opcode::MAY_DIVERGE},
    {"BSSY", "", start_convergence},
    {"BREAK", "", per_lane<leave_convergence>},
    {"BMOV", "32 CLEAR", per_lane<move_barrier>},
    {"LEPC", "", per_lane<read_pc>},
    {"BPT", "TRAP", per_lane<trap>},
    {"NOP", "", do_nothing},
    {"YIELD", "", do_nothing},
    {"NANOSLEEP", "", do_nothing},
    {"DEPBAR", "LE", do_nothing},
    {"ERRBAR", "", do_nothing},
    {"MEMBAR", "SC ALL CTA GPU SYS VC", do_nothing},
    {"CCTL", "IVALL", do_nothing},
};

} // namespace

std::span<const Opcode> control_opcodes() { return CONTROL; }
