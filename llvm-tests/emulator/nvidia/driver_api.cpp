// A stand-in for libcuda, with the functions that libomptarget looks up. All work is done before a call returns.
#include "common/machine.h"
#include "nvidia/launch.h"
#include <algorithm>

namespace {

enum Result { SUCCESS = 0, BAD_ARGUMENT = 1, NOT_FOUND = 500 };
enum Limit { STACK_LIMIT = 0 };

enum DeviceAttribute {
  MAX_GRID_X = 5,
  WARP_WIDTH = 10,
  MULTIPROCESSORS = 16,
  THREADS_PER_MULTIPROCESSOR = 39,
  CAPABILITY_MAJOR = 75,
  CAPABILITY_MINOR = 76,
};

constexpr int MAX_THREADS = 1024;

// The others that are asked for are limits of a block's size.
constexpr std::pair<DeviceAttribute, int> DEVICE_ATTRIBUTES[] = {
    {MAX_GRID_X, 65535},
    {WARP_WIDTH, 32},
    {MULTIPROCESSORS, 2},
    {THREADS_PER_MULTIPROCESSOR, 2048},
    {CAPABILITY_MAJOR, ARCHITECTURE / 10},
    {CAPABILITY_MINOR, ARCHITECTURE % 10},
};

template <class T> Result answer(T *place, std::type_identity_t<T> value) {
  *place = value;
  return SUCCESS;
}

// Sets `height` rows of `width` elements each, which start `pitch` bytes apart.
template <class T> Result fill(u8 *first_row, size_t pitch, T value, size_t width, size_t height) {
  for (size_t row = 0; row < height; row++)
    std::fill_n(reinterpret_cast<T *>(first_row + row * pitch), width, value);
  return SUCCESS;
}

} // namespace

// Many functions differ only in their names, and in arguments that mean nothing here.
#define DOES_NOTHING(name)                                                                                             \
  Result name() { return SUCCESS; }
#define IS_MISSING(name)                                                                                               \
  Result name() { stop(#name " is not emulated"); }
#define MAKES_HANDLE(name)                                                                                             \
  Result name(u64 *handle) { return answer(handle, 1); }
#define ALLOCATES(name)                                                                                                \
  Result name(u8 **memory, size_t size) { return answer(memory, allocate_device_memory(size)); }
#define FREES(name)                                                                                                    \
  Result name(void *memory) {                                                                                          \
    free(memory);                                                                                                      \
    return SUCCESS;                                                                                                    \
  }
#define COPIES(name)                                                                                                   \
  Result name(void *to, const void *from, size_t size) {                                                               \
    memmove(to, from, size);                                                                                           \
    return SUCCESS;                                                                                                    \
  }

extern "C" {

DOES_NOTHING(cuInit)
DOES_NOTHING(cuCtxSetCurrent)
DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuDevicePrimaryCtxSetFlags_v2)
DOES_NOTHING(cuEventDestroy)
DOES_NOTHING(cuEventQuery)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuModuleUnload)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuStreamQuery)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuStreamWaitEvent)

IS_MISSING(cuCtxEnablePeerAccess)
IS_MISSING(cuDeviceCanAccessPeer)
IS_MISSING(cuMemAddressFree)
IS_MISSING(cuMemAddressReserve)
IS_MISSING(cuMemCreate)
IS_MISSING(cuMemGetAllocationGranularity)
IS_MISSING(cuMemGetInfo)
IS_MISSING(cuMemMap)
IS_MISSING(cuMemRelease)
IS_MISSING(cuMemSetAccess)
IS_MISSING(cuMemUnmap)
IS_MISSING(cuMemcpyPeerAsync)

MAKES_HANDLE(cuDevicePrimaryCtxRetain)
MAKES_HANDLE(cuEventCreate)
MAKES_HANDLE(cuStreamCreate)

ALLOCATES(cuMemAlloc_v2)
ALLOCATES(cuMemAllocAsync)
ALLOCATES(cuMemAllocHost_v2)
ALLOCATES(cuMemAllocManaged)

FREES(cuMemFree_v2)
FREES(cuMemFreeAsync)
FREES(cuMemFreeHost)

COPIES(cuMemcpyDtoDAsync_v2)
COPIES(cuMemcpyDtoH_v2)
COPIES(cuMemcpyDtoHAsync_v2)
COPIES(cuMemcpyHtoD_v2)
COPIES(cuMemcpyHtoDAsync_v2)

Result cuDriverGetVersion(int *version) { return answer(version, 12'090); }
Result cuDeviceGetCount(int *count) { return answer(count, 1); }
Result cuDeviceGet(int *device) { return answer(device, 0); }
Result cuCtxGetDevice(int *device) { return answer(device, 0); }
Result cuDeviceTotalMem_v2(size_t *size) { return answer(size, DEVICE_MEMORY); }
Result cuFuncGetAttribute(int *max_threads) { return answer(max_threads, MAX_THREADS); }

Result cuMemsetD8Async(u8 *to, u8 value, size_t count) { return fill(to, 0, value, count, 1); }
Result cuMemsetD16Async(u8 *to, u16 value, size_t count) { return fill(to, 0, value, count, 1); }
Result cuMemsetD32Async(u8 *to, u32 value, size_t count) { return fill(to, 0, value, count, 1); }

Result cuMemsetD2D8Async(u8 *to, size_t pitch, u8 value, size_t width, size_t height) {
  return fill(to, pitch, value, width, height);
}

Result cuMemsetD2D16Async(u8 *to, size_t pitch, u16 value, size_t width, size_t height) {
  return fill(to, pitch, value, width, height);
}

Result cuMemsetD2D32Async(u8 *to, size_t pitch, u32 value, size_t width, size_t height) {
  return fill(to, pitch, value, width, height);
}

Result cuGetErrorString(Result error, const char **text) {
  return answer(text, error == NOT_FOUND ? "named symbol not found" : "invalid argument");
}

// A stream's earlier work is always done, so these two call back at once.
Result cuLaunchHostFunc(void *, void (*function)(void *), void *data) {
  function(data);
  return SUCCESS;
}

Result cuStreamAddCallback(void *stream, void (*function)(void *, Result, void *), void *data) {
  function(stream, SUCCESS, data);
  return SUCCESS;
}

Result cuDeviceGetUuid(char *uuid) {
  constexpr size_t UUID_SIZE = 16;
  memcpy(uuid, "emulated sm_80 0", UUID_SIZE);
  return SUCCESS;
}

// A caller counts the parameters by asking until it gets BAD_ARGUMENT.
Result cuFuncGetParamInfo(const Kernel *kernel, size_t index, size_t *offset, size_t *size) {
  auto found = kernel->parameters.find(index);
  if (found == kernel->parameters.end())
    return BAD_ARGUMENT;
  *offset = found->second.offset;
  return size ? answer(size, found->second.size) : SUCCESS;
}

// Occupancy is not modelled, so the largest block is the best.
Result cuOccupancyMaxPotentialBlockSize(int *grid_size, int *block_size, const Kernel *, void *, size_t, int limit) {
  *grid_size = 1;
  return answer(block_size, limit > 0 ? std::min(limit, MAX_THREADS) : MAX_THREADS);
}

Result cuDeviceGetName(char *name, int size) {
  snprintf(name, size, "Emulated sm_80");
  return SUCCESS;
}

Result cuDeviceGetAttribute(int *value, DeviceAttribute wanted) {
  for (auto [attribute, known] : DEVICE_ATTRIBUTES)
    if (attribute == wanted)
      return answer(value, known);
  return answer(value, MAX_THREADS);
}

Result cuDevicePrimaryCtxGetState(int, unsigned *flags, int *is_active) {
  *flags = 0;
  return answer(is_active, 0);
}

Result cuCtxGetLimit(size_t *value, Limit limit) {
  constexpr size_t HEAP_SIZE = 8 << 20;
  return answer(value, limit == STACK_LIMIT ? stack_limit : HEAP_SIZE);
}

Result cuCtxSetLimit(Limit limit, size_t value) { return limit == STACK_LIMIT ? answer(&stack_limit, value) : SUCCESS; }

Result cuModuleLoadDataEx(Module **module, const u8 *image) { return answer(module, load_cubin(image)); }

Result cuModuleGetFunction(Kernel **kernel, Module *module, const char *name) {
  auto found = module->kernels.find(name);
  return found == module->kernels.end() ? NOT_FOUND : answer(kernel, &found->second);
}

Result cuModuleGetGlobal_v2(u8 **address, size_t *size, Module *module, const char *name) {
  auto found = module->variables.find(name);
  if (found == module->variables.end() || !found->second.data())
    return NOT_FOUND;
  *size = found->second.size();
  return answer(address, found->second.data());
}

Result cuLaunchKernel(const Kernel *kernel, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y, u32 block_z,
                      u32 shared_size, void *, void **arguments, void **extra) {
  // The arguments may come in one buffer instead. `extra` is then a tag and that buffer, and so on.
  std::vector<void *> pointers;
  if (!arguments)
    for (auto [ordinal, parameter] : kernel->parameters)
      pointers.push_back(static_cast<u8 *>(extra[1]) + parameter.offset);
  LaunchShape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_size};
  launch(*kernel, shape, arguments ? arguments : pointers.data());
  return SUCCESS;
}
}
