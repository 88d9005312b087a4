// Branches, calls, barriers, and the instructions that have nothing to do here.
#include "amd/gpu/wave.h"

namespace {

Action branch_if(bool (*taken)(const Wave &)) {
  return [taken](Wave &wave, const Instruction &instruction) {
    if (taken(wave))
      wave.pc += i64(sizeof(u32)) * wave.read<i16>(instruction.operands[0]);
  };
}

void get_pc(Wave &wave, const Instruction &instruction) { wave.write(instruction.operands[0], wave.pc); }
void set_pc(Wave &wave, const Instruction &instruction) { wave.pc = wave.read<u64>(instruction.operands[0]); }

void swap_pc(Wave &wave, const Instruction &instruction) {
  u64 target = wave.read<u64>(instruction.operands[1]);
  get_pc(wave, instruction);
  wave.pc = target;
}

void start_indexing(Wave &wave, const Instruction &instruction) {
  wave.sgprs[M0] = wave.read<u8>(instruction.operands[0]);
  wave.indexed_operands = instruction.indexed_operands;
}

Action enter(Wave::State state) {
  return [state](Wave &wave, const Instruction &) { wave.state = state; };
}

} // namespace

void add_control(InstructionSet &set) {
  set.add({
      {"s_branch", branch_if([](const Wave &) { return true; })},
      {"s_cbranch_scc0", branch_if([](const Wave &wave) { return !wave.scc; })},
      {"s_cbranch_scc1", branch_if([](const Wave &wave) { return wave.scc; })},
      {"s_cbranch_vccz", branch_if([](const Wave &wave) { return wave.pair(VCC) == 0; })},
      {"s_cbranch_vccnz", branch_if([](const Wave &wave) { return wave.pair(VCC) != 0; })},
      {"s_cbranch_execz", branch_if([](const Wave &wave) { return wave.pair(EXEC) == 0; })},
      {"s_cbranch_execnz", branch_if([](const Wave &wave) { return wave.pair(EXEC) != 0; })},
      {"s_getpc_b64", get_pc},
      {"s_setpc_b64", set_pc},
      {"s_swappc_b64", swap_pc},
      {"s_set_gpr_idx_on", start_indexing},
      {"s_set_gpr_idx_off", [](Wave &wave, const Instruction &) { wave.indexed_operands = 0; }},
      {"s_sleep", enter(Wave::SLEEPING)},
      {"s_barrier", enter(Wave::AT_BARRIER)},
      {"s_endpgm", enter(Wave::ENDED)},
      {"s_trap", [](Wave &wave, const Instruction &) { wave.fault("trap"); }},
  });
  // Each instruction is done before the next starts, and there are no caches.
  for (const char *idle :
       {"s_nop", "v_nop", "s_waitcnt", "s_setprio", "s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb",
        "s_dcache_wb_vol", "s_icache_inv", "buffer_invl2", "buffer_wbl2", "buffer_wbinvl1", "buffer_wbinvl1_vol"})
    set.add(idle, enter(Wave::RUNNING));
  // A sleeping wave has only given up its turn, so it needs no waking.
  set.add("s_wakeup", enter(Wave::RUNNING));
}
