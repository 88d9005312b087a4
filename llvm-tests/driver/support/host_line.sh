# Inputs for the tests of what the host linker's command line means for device code.

# Writes vendor.cu, which stands for a library that nvcc compiles.
write_vendor_library() {
  cat >vendor.cu <<'EOF'
extern "C" {
__device__ long factor = 2;
__device__ long scale(long x) { return x * factor; }
__global__ void set_factor(long value) { factor = value; }
void configure(long value) { set_factor<<<1, 1>>>(value); }
}
EOF
}

# Makes main.o, which runs the given statement and then prints what its kernel gets from vendor.cu's `scale(5)`.
compile_user_of_vendor_library() {
  cat >main.cpp <<EOF
extern "C" int printf(const char *, ...);
extern "C" void configure(long);
DEVICE long scale(long);

KERNEL scaling(long *cell) { *cell = scale(*cell); }

int main() {
  $1
  printf("%ld\n", launch(scaling, 5));
}
EOF
  compile_for main.cpp
}

# write_for_both_sides FILE CODE writes C functions. Those that are marked BOTH exist on the host and on the device.
write_for_both_sides() {
  cat >"$1" <<EOF
#include "generated.h"
#ifdef GPU_LANGUAGE
#define BOTH __host__ D
#else
#define BOTH
#endif

BEGIN_DEVICE
extern "C" {
$2
}
END_DEVICE
EOF
}

# Writes main.cpp, which prints what `value(0)` returns on the host and on the device.
write_caller_of_value() {
  write_for_both_sides main.cpp 'BOTH long value(long);'
  cat >>main.cpp <<'EOF'

KERNEL_HEAD(kernel) SINGLE(value)

int main() { printf("%ld %ld\n", value(0), LAUNCH(kernel, 0)); }
EOF
}

# expect_program_prints TEXT LINK_ARGUMENT... links main.o with the arguments for PLATFORM, and runs the program.
expect_program_prints() {
  link_for main.o "${@:2}" -o app
  run run_on ./app
  expect_output "$1"
}
