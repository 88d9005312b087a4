// Starts a kernel's waves as the hardware would, and runs its workgroups one after another.
#include "amd/gpu/dispatch.h"
#include "amd/gpu/wave.h"
#include <array>
#include <deque>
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
};

struct Dispatch {
  const hsa_kernel_dispatch_packet_t &packet;
  const KernelDescriptor &kernel;
  const void *queue;
  u64 index;
  Code code;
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

void run_waves(std::deque<Wave> &waves, Code &code) {
  std::deque<Wave *> ready;
  std::deque<Wave *> at_barrier;
  for (Wave &wave : waves)
    ready.push_back(&wave);
  while (!ready.empty()) {
    Wave *wave = ready.front();
    ready.pop_front();
    wave->run(code);
    if (wave->state != Wave::ENDED)
      (wave->state == Wave::AT_BARRIER ? at_barrier : ready).push_back(wave);
    if (ready.empty())
      ready.swap(at_barrier);
  }
}

void run_workgroup(Dispatch &dispatch, const Triple &group, const Triple &size) {
  const KernelDescriptor &kernel = dispatch.kernel;
  unsigned vgprs = std::min(kernel.vector_registers(), kernel.first_agpr());
  Budget budget{vgprs, kernel.vector_registers() - vgprs, dispatch.packet.private_segment_size};
  std::vector<u8> lds(dispatch.packet.group_segment_size, POISON);
  std::deque<Wave> waves;
  u32 items = size[0] * size[1] * size[2];
  for (u32 first = 0; first < items; first += WAVE_SIZE) {
    Wave &wave = waves.emplace_back(budget, lds);
    wave.pc = dispatch.packet.kernel_object + kernel.entry_offset;
    wave.set_pair(EXEC, low_mask(items - first));
    set_scalar_registers(wave, dispatch, group);
    set_work_items(wave, first, size);
  }
  run_waves(waves, dispatch.code);
}

} // namespace

void run_dispatch(const hsa_kernel_dispatch_packet_t &packet, const void *queue, u64 index) {
  // With one kernel running at a time, every instruction is atomic.
  static std::mutex gpu;
  std::lock_guard lock(gpu);

  Dispatch dispatch{packet, *reinterpret_cast<const KernelDescriptor *>(packet.kernel_object), queue, index, {}};
  Triple grid{packet.grid_size_x, packet.grid_size_y, packet.grid_size_z};
  Triple full{packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z};
  for (u32 z = 0; z * full[2] < grid[2]; z++)
    for (u32 y = 0; y * full[1] < grid[1]; y++)
      for (u32 x = 0; x * full[0] < grid[0]; x++) {
        Triple group{x, y, z};
        Triple size{};
        for (unsigned axis = 0; axis < size.size(); axis++)
          size[axis] = std::min(full[axis], grid[axis] - group[axis] * full[axis]);
        run_workgroup(dispatch, group, size);
      }
}
