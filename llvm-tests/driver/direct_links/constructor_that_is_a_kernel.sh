# A device constructor that is itself a kernel stays in one slice with the list of constructors that names it, so the
# image has the same kernels as with lld.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"

cat >k.cpp <<'EOF'
struct Late {
  long value;
  __device__ Late() { value = 77; }
};
__device__ Late late;
EOF
write_two_kernels >>k.cpp

old_compile_and_link -fgpu-rdc -fgpu-allow-device-init k.cpp -o app
peer old_compile_and_link -fgpu-rdc -fgpu-allow-device-init k.cpp -o control

# The constructor's own name has a hash of the command line.
kernels_but_the_constructor() {
  kernels_of "$1" | tr ' ' '\n' | grep -v _GLOBAL_
}
expect_equal "$(kernels_but_the_constructor app)" "$(kernels_but_the_constructor control)"
