# In the place of clang-nvlink-wrapper, offlink keeps all kernels and variables for the driver API to find, and extracts
# only the archive members that are needed. Code for another target is an error.

# shellcheck source=llvm-tests/driver/support/reports.sh
source "$SUPPORT/reports.sh"

cat >a.c <<'EOF'
int twice(int);
int total = 1, for_the_host = 7;
__attribute__((nvptx_kernel)) void add(int n) { total += twice(n); }
EOF
echo 'int twice(int n) { return 2 * n; }' >used.c
echo '__attribute__((nvptx_kernel)) void unused(void) {}' >unused.c

cat >load.c <<'EOF'
// Loads an image from standard input, launches add(3) and prints `total`.
#include <cuda.h>
#include <stdio.h>

static char image[1 << 20];

int main(void) {
  CUcontext context;
  CUmodule module;
  CUfunction add;
  CUdeviceptr address;
  size_t size;
  int n = 3;

  if (!fread(image, 1, sizeof image, stdin))
    return 1;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
    return 1;
  if (cuModuleLoadDataEx(&module, image, 0, 0, 0) || cuModuleGetFunction(&add, module, "add"))
    return 1;
  if (cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){&n}, 0))
    return 1;
  if (cuModuleGetGlobal(&address, &size, module, "for_the_host"))
    return 1;
  if (cuModuleGetGlobal(&address, &size, module, "total") || cuMemcpyDtoH(&n, address, sizeof n))
    return 1;
  printf("%d\n", n);
}
EOF
env PATH=/usr/bin gcc -w load.c -I"$CUDA_PATH/include" -L"$OFFLINK_EMULATOR/nvidia" -lcuda -o load

# check SLICED_KERNELS CLANG_FLAG...
check() {
  local nvptx_clang=(clang -O2 -w --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-path="$CUDA_PATH" "${@:2}")
  "${nvptx_clang[@]}" -c a.c used.c unused.c
  rm -f libparts.a
  llvm-ar rcs libparts.a used.o unused.o

  run "${nvptx_clang[@]}" "$B" a.o -L. -lparts '-Wl,--offlink-report={output}.json' -o image
  expect_output ''
  expect_equal "$(kernels_of image)" 'sm_80: add'
  expect_equal "$(sliced_kernels image.json)" "$1"

  PLATFORM=cuda run run_on ./load <image
  expect_output 7
}
check add -flto
check ''

clang --target=amdgcn-amd-amdhsa -nogpulib -flto -c used.c -o other.o
expect_error offlink clang-nvlink-wrapper -arch sm_80 a.o other.o -o out
expect_has 'other.o: it has device code for amdgcn'
