# Static kernels with the same name and the same code become one, unless each uses a static variable of its own.

export PLATFORM=cuda
# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
write_source x 1 'run()'
write_source y 1 'run()'

# check KERNEL_COUNT
check() {
  compile_program
  expect_program_prints '1 1' x/util.o y/util.o
  expect_kernel_count app "$1"
  expect_program_prints '1 1' x/util.o y/util.o -Wl,--gc-sections
}

write_header_with_kernels
check 1

cat >kernels.h <<'EOF'
static __device__ long count;
static __global__ void own(long *p) { *p = ++count; }
static long run() { return launch(own); }
EOF
check 2
