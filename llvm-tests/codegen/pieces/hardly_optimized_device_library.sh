# AMD's device library links at -O0 and -O1, where its callers keep functions for other processors and unnamed functions.

cat >k.hip <<'EOF'
DEVICE int __ockl_wfred_add_i32(int);
KERNEL k(long *p) { *p = __ockl_wfred_add_i32(*p); }
EOF
clang++ -O0 -nogpuinc -fgpu-rdc --offload-new-driver -include "$FIXTURES/runtime/gpu.h" --offload-arch=gfx90a \
  --rocm-device-lib-path="$ROCM_DEVICE_LIB_PATH" -c k.hip

expect_links_with() {
  offlink link k.o --arch gfx90a "$@" -o image
  expect_equal "$(kernels_of image)" 'gfx90a: k'
}
expect_links_with -O1
expect_links_with -O1 --piece-size 1
expect_links_with -O0 --piece-size 1
