# A program that has device code, but no kernel or variable, links and registers its image.

echo 'DEVICE int f() { return 1; } int main() {}' >k.cu

# check_with COMPILER HOST_LINKER
check_with() {
  "$1" k.cu
  gpulink k.o -fuse-ld="$2" -Wl,--gc-sections -o app
  run ./app
  expect_has fatbin unregister
}

check_with cudacc bfd
check_with hipcc lld
