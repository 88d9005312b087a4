// Instructions that reach beyond the wave's own registers: hardware registers, clocks, interrupts and the grid's
// barrier.
#include "amd/gpu/wave.h"
#include <chrono>
#include <set>

namespace {

enum HardwareRegister : unsigned { MODE = 1, HW_ID = 4, SH_MEM_BASES = 15 };

// What `hwreg(...)` names.
struct HardwareField {
  unsigned number;
  unsigned first;
  unsigned width;

  explicit HardwareField(const Instruction &instruction)
      : number(bit_field(instruction.immediate, 0, 6)), first(bit_field(instruction.immediate, 6, 5)),
        width(bit_field(instruction.immediate, 11, 5) + 1) {}
};

u32 hardware_register(const Wave &wave, unsigned number) {
  constexpr unsigned SIMDS = 4;
  switch (number) {
  case MODE:
    return wave.mode;
  case HW_ID:
    // A workgroup's waves are dealt to the SIMDs of the first compute unit.
    return wave.place_in_workgroup % SIMDS << 4 | wave.place_in_workgroup / SIMDS;
  case SH_MEM_BASES:
    return SHARED_WINDOW >> 48 << 16 | PRIVATE_WINDOW >> 48;
  default:
    wave.fault("unknown hardware register");
  }
}

void get_field(Wave &wave, const Instruction &instruction) {
  HardwareField field(instruction);
  wave.write(instruction.operands[0], bit_field(hardware_register(wave, field.number), field.first, field.width));
}

void set_field(Wave &wave, const Instruction &instruction) {
  constexpr u32 ROUNDING_MODES = 0xf;
  HardwareField field(instruction);
  if (field.number != MODE)
    wave.fault("unknown hardware register");
  u32 mask = low_mask(field.width) << field.first;
  wave.mode = (wave.mode & ~mask) | (wave.read<u32>(instruction.operands[0]) << field.first & mask);
  // Every instruction here rounds to nearest, which is mode 0.
  if (wave.mode & ROUNDING_MODES)
    wave.fault("unknown rounding mode");
}

Action reading_clock(std::chrono::nanoseconds tick) {
  return [tick](Wave &wave, const Instruction &instruction) {
    wave.write(instruction.operands[0], std::chrono::steady_clock::now().time_since_epoch() / tick);
  };
}

// A kernel wakes the host this way, for `printf` and other host calls. M0 holds the number of the driver's event.
void send_message(Wave &wave, const Instruction &instruction) {
  constexpr u16 INTERRUPT = 1;
  if (instruction.immediate != INTERRUPT)
    wave.fault("unknown message");
  wave.interrupt(wave.sgprs[M0]);
}

// The barrier of a cooperative launch, in the global wave sync unit (GWS). One kernel sets it up for the next.
struct GridBarrier {
  // How many waves are still to arrive before the last one.
  u32 counter = 0;
  std::set<const Wave *> waiting;
  std::set<const Wave *> released;
};

GridBarrier &grid_barrier(const Wave &wave, const Instruction &instruction) {
  static auto *const barriers = new std::unordered_map<unsigned, GridBarrier>;
  return (*barriers)[bit_field(wave.sgprs[M0], 16, 6) + instruction.offset];
}

u32 barrier_count(Wave &wave, const Instruction &instruction) {
  return wave.read<u32>(instruction.operands[0], *wave.active() % WAVE_SIZE);
}

void set_up_grid_barrier(Wave &wave, const Instruction &instruction) {
  grid_barrier(wave, instruction).counter = barrier_count(wave, instruction);
}

// A wave repeats the instruction until the last wave has arrived. That one sets the counter for the next use.
void wait_at_grid_barrier(Wave &wave, const Instruction &instruction) {
  GridBarrier &barrier = grid_barrier(wave, instruction);
  if (barrier.released.erase(&wave))
    return;
  if (!barrier.waiting.contains(&wave)) {
    barrier.waiting.insert(&wave);
    if (barrier.counter == 0) {
      barrier.counter = barrier_count(wave, instruction);
      barrier.released.merge(barrier.waiting);
    } else {
      barrier.counter--;
    }
  }
  wave.pc -= instruction.size;
  wave.state = Wave::SLEEPING;
}

} // namespace

void add_hardware_state(InstructionSet &set) {
  set.add({
      {"s_getreg_b32", get_field},
      {"s_setreg_b32", set_field},
      {"s_setreg_imm32_b32", set_field},
      // The topology gives the shader clock as 1 GHz. The real-time clock runs at 100 MHz.
      {"s_memtime", reading_clock(std::chrono::nanoseconds(1))},
      {"s_memrealtime", reading_clock(std::chrono::nanoseconds(10))},
      {"s_sendmsg", send_message},
      {"ds_gws_init", set_up_grid_barrier},
      {"ds_gws_barrier", wait_at_grid_barrier},
  });
}
