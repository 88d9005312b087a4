// Replaces the calls of the C library and of libdrm by which ROCm reaches the kernel's driver.
#include "amd/driver/driver.h"
#include "common/machine.h"
#include "common/text.h"
#include <cstdarg>
#include <cstdio>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

int kfd_file = -1;
int render_file = -1;

// The runtime maps GPU memory from the device's file. A sparse file in memory serves as well.
int open_device() {
  constexpr u64 SIZE = 1ull << 40;
  int file = memfd_create("gpu", MFD_CLOEXEC);
  return ftruncate(file, SIZE) == 0 ? file : -1;
}

std::string redirected(std::string_view path) {
  if (take_prefix(path, "/sys/devices/virtual/kfd/kfd/topology"))
    return installed("topology").append(path);
  return std::string(path);
}

template <class Function> Function *original(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_NEXT, name));
}

// The start of libdrm's amdgpu_gpu_info.
struct GpuInfo {
  u32 asic_id, chip_revision, external_revision, family;
  u64 flags, engine_clock, memory_clock;
  u32 shader_engines, shader_arrays, quad_shader_pipes, max_quad_shader_pipes, cache_entries, graphics_contexts;
  u32 raster_pipes, enabled_raster_pipes, counter_kilohertz;
};

} // namespace

std::string installed(const std::string &name) {
  const char *folder = getenv("OFFLINK_KFD_FOLDER");
  if (!folder)
    stop("OFFLINK_KFD_FOLDER is not set: start the program with on-gfx90a");
  return std::string(folder) + "/" + name;
}

extern "C" {

int open(const char *path, int flags, ...) {
  if (strcmp(path, "/dev/kfd") == 0)
    return kfd_file = open_device();
  if (strcmp(path, "/dev/dri/renderD128") == 0)
    return render_file = open_device();
  va_list rest;
  va_start(rest, flags);
  mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

FILE *fopen(const char *path, const char *mode) {
  return original<FILE *(const char *, const char *)>("fopen")(redirected(path).c_str(), mode);
}

DIR *opendir(const char *path) { return original<DIR *(const char *)>("opendir")(redirected(path).c_str()); }

int ioctl(int file, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void *arguments = va_arg(rest, void *);
  va_end(rest);
  if (file == kfd_file && _IOC_TYPE(request) == AMDKFD_IOCTL_BASE)
    return serve_request(request, arguments);
  return syscall(SYS_ioctl, file, request, arguments);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) noexcept {
  // The emulated GPU runs in this process, so it needs to reach even memory that the host should not.
  if (file >= 0 && file == render_file) {
    protection = PROT_READ | PROT_WRITE;
    flags = (flags & ~MAP_PRIVATE) | MAP_SHARED;
  }
  return reinterpret_cast<void *>(syscall(SYS_mmap, address, size, protection, flags, file, offset));
}

int drmOpenRender(int) { return dup(render_file); }
int drmClose(int file) { return close(file); }
int drmCommandWriteRead(int, unsigned long, void *, unsigned long) { return 0; }

int amdgpu_device_initialize(int, u32 *, u32 *, void **device) {
  *device = &render_file;
  return 0;
}

int amdgpu_device_deinitialize(void *) { return 0; }
int amdgpu_device_get_fd(void *) { return render_file = dup(render_file); }
const char *amdgpu_get_marketing_name(void *) { return "Emulated gfx90a"; }

int amdgpu_query_gpu_info(void *, GpuInfo *info) {
  constexpr u32 FAMILY_ARCTIC_ISLANDS = 141;
  *info = {};
  info->family = FAMILY_ARCTIC_ISLANDS;
  info->counter_kilohertz = 100'000;
  return 0;
}
}
