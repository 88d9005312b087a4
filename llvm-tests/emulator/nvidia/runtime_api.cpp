// A stand-in for libcudart. The real one reaches the driver through tables that have no public description.
#include "common/machine.h"
#include "nvidia/launch.h"
#include <cstdio>
#include <utility>

namespace {

enum Error { NO_ERROR = 0, INVALID_VALUE = 1, INVALID_SYMBOL = 13, INVALID_DEVICE_FUNCTION = 98 };

struct FatBinaryWrapper {
  u32 magic;
  u32 version;
  const u8 *image;
};

// What the host's stubs and shadow variables stand for.
struct Registry {
  std::map<const void *, const Kernel *> kernels;
  std::map<const void *, std::span<u8>> variables;
};

// Never destroyed, since a program's destructors may launch kernels.
Registry &registry() {
  static auto *const all = new Registry;
  return *all;
}

thread_local Error last_error = NO_ERROR;
thread_local LaunchShape pushed_shape;

Error fail(Error error) { return last_error = error; }

// Calls `use` with `size` bytes at `offset` in the variable.
template <class Use> Error with_variable(const void *shadow, size_t offset, size_t size, Use use) {
  auto found = registry().variables.find(shadow);
  if (found == registry().variables.end())
    return fail(INVALID_SYMBOL);
  if (offset + size > found->second.size())
    return fail(INVALID_VALUE);
  use(found->second.data() + offset);
  return NO_ERROR;
}

} // namespace

extern "C" {

Module *__cudaRegisterFatBinary(const FatBinaryWrapper *wrapper) { return load_fat_binary(wrapper->image); }
void __cudaRegisterFatBinaryEnd(Module *) {}
void __cudaUnregisterFatBinary(Module *) {}

// The real runtime tells of a missing symbol only when it is used.
void __cudaRegisterFunction(Module *module, const void *stub, const char *, const char *name) {
  auto found = module->kernels.find(name);
  if (found == module->kernels.end())
    stop(std::string("the image lacks the kernel ") + name);
  registry().kernels[stub] = &found->second;
}

void __cudaRegisterVar(Module *module, const void *shadow, const char *, const char *name) {
  auto found = module->variables.find(name);
  if (found == module->variables.end() || !found->second.data())
    fprintf(stderr, "GPU warning: the image has no single variable named %s\n", name);
  else
    registry().variables[shadow] = found->second;
}

Error __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared_size) {
  pushed_shape = {grid, block, shared_size};
  return NO_ERROR;
}

Error __cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, size_t *shared_size, void **stream) {
  *grid = pushed_shape.grid;
  *block = pushed_shape.block;
  *shared_size = pushed_shape.dynamic_shared_size;
  *stream = nullptr;
  return NO_ERROR;
}

Error cudaLaunchKernel(const void *stub, Dim3 grid, Dim3 block, void **arguments, size_t shared_size) {
  auto found = registry().kernels.find(stub);
  if (found == registry().kernels.end())
    return fail(INVALID_DEVICE_FUNCTION);
  launch(*found->second, {grid, block, shared_size}, arguments);
  return NO_ERROR;
}

Error cudaGetLastError() { return std::exchange(last_error, NO_ERROR); }
Error cudaDeviceSynchronize() { return NO_ERROR; }

Error cudaDeviceSetLimit(int limit, size_t value) {
  constexpr int STACK_SIZE = 0;
  if (limit == STACK_SIZE)
    stack_limit = value;
  return NO_ERROR;
}

Error cudaMalloc(u8 **memory, size_t size) {
  *memory = allocate_device_memory(size);
  return NO_ERROR;
}

Error cudaFree(void *memory) {
  free(memory);
  return NO_ERROR;
}

Error cudaMemcpy(void *to, const void *from, size_t size) {
  memmove(to, from, size);
  return NO_ERROR;
}

Error cudaMemset(void *memory, int byte, size_t size) {
  memset(memory, byte, size);
  return NO_ERROR;
}

Error cudaGetSymbolAddress(u8 **address, const void *shadow) {
  return with_variable(shadow, 0, 0, [&](u8 *bytes) { *address = bytes; });
}

Error cudaMemcpyFromSymbol(void *to, const void *shadow, size_t size, size_t offset) {
  return with_variable(shadow, offset, size, [&](const u8 *bytes) { memcpy(to, bytes, size); });
}

Error cudaMemcpyToSymbol(const void *shadow, const void *from, size_t size, size_t offset) {
  return with_variable(shadow, offset, size, [&](u8 *bytes) { memcpy(bytes, from, size); });
}
}
