// Starts a kernel's waves as the hardware would, and runs its workgroups.
//
// Workgroups start in order, and most end before the next starts. One that runs for long may be waiting for another,
// so it then takes turns with later ones, as far as the GPU has room for them.
#include "amd/gpu/dispatch.h"
#include "amd/gpu/wave.h"
#include <array>
#include <deque>
#include <list>
#include <mutex>

namespace {

using Triple = std::array<u32, 3>;

// See "Kernel Descriptor" in LLVM's guide to the AMDGPU backend.
struct KernelDescriptor {
  u32 lds_size, scratch_size, arguments_size, reserved;
  i64 entry_offset;
  u32 more_reserved[5];
  u32 resources3, resources1, resources2;
  u16 properties;

  // VGPRs and AGPRs share one file, in which the VGPRs come first.
  unsigned vector_registers() const { return (bit_field(resources1, 0, 6) + 1) * 8; }
  unsigned first_agpr() const { return (bit_field(resources3, 0, 6) + 1) * 4; }
  unsigned user_sgprs() const { return bit_field(resources2, 1, 5); }
  bool wants_group_id(unsigned axis) const { return bit(resources2, 7 + axis); }
  // The first value of MODE: how to round, how to treat subnormal numbers, DX10_CLAMP and IEEE.
  u32 mode() const { return bit_field(resources1, 12, 8) | bit(resources1, 21) << 8 | bit(resources1, 23) << 9; }
};

struct Dispatch {
  const hsa_kernel_dispatch_packet_t &packet;
  const KernelDescriptor &kernel;
  const void *queue;
  u64 index;
  void (*interrupt)(u32 event);
  Code code;
};

// Its waves refer to its LDS, so it stays where it is made.
struct Workgroup {
  std::vector<u8> lds;
  std::deque<Wave> waves;
  std::deque<Wave *> ready;
  std::deque<Wave *> at_barrier;
};

void set_scalar_registers(Wave &wave, const Dispatch &dispatch, const Triple &group) {
  // In the order of the descriptor's bits that ask for them. Each wave has its own scratch, which starts at 0.
  const struct {
    unsigned words;
    u64 value;
  } user_registers[] = {
      {4, 0}, // The scratch buffer.
      {2, to_bits(&dispatch.packet)},
      {2, to_bits(dispatch.queue)},
      {2, to_bits(dispatch.packet.kernarg_address)},
      {2, dispatch.index},
      {2, 0}, // The base of flat scratch.
      {1, dispatch.packet.private_segment_size},
  };
  unsigned next = 0;
  for (unsigned property : Lanes{bit_field(dispatch.kernel.properties, 0, std::size(user_registers))}) {
    auto [words, value] = user_registers[property];
    for (unsigned word = 0; word < words; word++, value >>= 32)
      wave.sgprs[next++] = value;
  }
  next = dispatch.kernel.user_sgprs();
  for (unsigned axis = 0; axis < group.size(); axis++)
    if (dispatch.kernel.wants_group_id(axis))
      wave.sgprs[next++] = group[axis];
  wave.sgprs[next] = 0; // The wave's offset in scratch.
}

// v0 holds the three coordinates of each work item.
void set_work_items(Wave &wave, u32 first, const Triple &size) {
  constexpr unsigned COORDINATE_BITS = 10;
  for (unsigned lane = 0; lane < WAVE_SIZE; lane++) {
    u32 item = first + lane;
    u32 x = item % size[0];
    u32 y = item / size[0] % size[1];
    u32 z = item / size[0] / size[1];
    wave.vgprs[0][lane] = (z << COORDINATE_BITS | y) << COORDINATE_BITS | x;
  }
}

void start_workgroup(Workgroup &workgroup, const Dispatch &dispatch, const Triple &group, const Triple &size) {
  const KernelDescriptor &kernel = dispatch.kernel;
  unsigned vgprs = std::min(kernel.vector_registers(), kernel.first_agpr());
  Budget budget{vgprs, kernel.vector_registers() - vgprs, dispatch.packet.private_segment_size};
  workgroup.lds.assign(dispatch.packet.group_segment_size, POISON);
  u32 items = size[0] * size[1] * size[2];
  for (u32 first = 0; first < items; first += WAVE_SIZE) {
    Wave &wave = workgroup.waves.emplace_back(budget, workgroup.lds);
    wave.pc = dispatch.packet.kernel_object + kernel.entry_offset;
    wave.mode = kernel.mode();
    wave.place_in_workgroup = first / WAVE_SIZE;
    wave.interrupt = dispatch.interrupt;
    wave.set_pair(EXEC, low_mask(items - first));
    set_scalar_registers(wave, dispatch, group);
    set_work_items(wave, first, size);
    workgroup.ready.push_back(&wave);
  }
}

// Runs the waves in turn, until all have ended or the workgroup has had its own turn.
void run_waves(Workgroup &workgroup, Code &code) {
  constexpr u64 INSTRUCTIONS_PER_TURN = 100'000;
  u64 end_of_turn = code.executed + INSTRUCTIONS_PER_TURN;
  auto &ready = workgroup.ready;
  while (!ready.empty() && code.executed < end_of_turn) {
    Wave *wave = ready.front();
    ready.pop_front();
    wave->run(code);
    if (wave->state != Wave::ENDED)
      (wave->state == Wave::AT_BARRIER ? workgroup.at_barrier : ready).push_back(wave);
    if (ready.empty())
      ready.swap(workgroup.at_barrier);
  }
}

// Gives each workgroup turns until no more than `limit` are left.
void run_workgroups(std::list<Workgroup> &resident, size_t limit, Code &code) {
  while (resident.size() > limit) {
    for (Workgroup &workgroup : resident)
      run_waves(workgroup, code);
    resident.remove_if([](const Workgroup &workgroup) { return workgroup.ready.empty(); });
  }
}

} // namespace

void run_dispatch(const hsa_kernel_dispatch_packet_t &packet, const void *queue, u64 index,
                  void (*interrupt)(u32 event)) {
  // With one kernel running at a time, every instruction is atomic.
  static std::mutex gpu;
  std::lock_guard lock(gpu);

  const auto &kernel = *reinterpret_cast<const KernelDescriptor *>(packet.kernel_object);
  Dispatch dispatch{packet, kernel, queue, index, interrupt, {}};
  Triple grid{packet.grid_size_x, packet.grid_size_y, packet.grid_size_z};
  Triple full{packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z};
  // make-topology gives the GPU 8 SIMDs, each of which holds 8 waves.
  constexpr unsigned RESIDENT_WAVES = 64;
  unsigned room = RESIDENT_WAVES / ((full[0] * full[1] * full[2] + WAVE_SIZE - 1) / WAVE_SIZE);
  std::list<Workgroup> resident;
  for (u32 z = 0; z * full[2] < grid[2]; z++)
    for (u32 y = 0; y * full[1] < grid[1]; y++)
      for (u32 x = 0; x * full[0] < grid[0]; x++) {
        Triple group{x, y, z};
        Triple size{};
        for (unsigned axis = 0; axis < size.size(); axis++)
          size[axis] = std::min(full[axis], grid[axis] - group[axis] * full[axis]);
        start_workgroup(resident.emplace_back(), dispatch, group, size);
        run_waves(resident.back(), dispatch.code);
        if (resident.back().ready.empty())
          resident.pop_back();
        run_workgroups(resident, room - 1, dispatch.code);
      }
  run_workgroups(resident, 0, dispatch.code);
  record_launch(dispatch.code.executed);
}
