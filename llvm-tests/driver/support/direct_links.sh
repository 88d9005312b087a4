# What the tests of device links that clang runs with no wrapper share.

# shellcheck source=llvm-tests/driver/support/old_hip_driver.sh
source "$SUPPORT/old_hip_driver.sh"
# shellcheck source=llvm-tests/driver/support/reports.sh
source "$SUPPORT/reports.sh"
export PLATFORM=hip

# Prints a program whose kernels `add` and `multiply` share a variable and a function. The program prints 70.
write_two_kernels() {
  cat <<'EOF'
extern "C" int printf(const char *, ...);

__device__ long total = 1;
__device__ __attribute__((noinline)) long twice(long x) { return x + x; }

KERNEL add(long *cell) { *cell = total += twice(*cell); }
KERNEL multiply(long *cell) { *cell = total *= twice(*cell); }

int main() {
  launch(add, 3);
  printf("%ld\n", launch(multiply, 5));
}
EOF
}
