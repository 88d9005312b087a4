# The device code of a file comes from the cache after a comment is added, and in another checkout. An edit of one
# kernel compiles one slice.
# REQUIRES: llvm23+

# shellcheck source=llvm-tests/driver/support/plain_hip.sh
source "$SUPPORT/plain_hip.sh"
OFFLINK_FLAGS+=' --offlink-stats'

# write_checkout DIRECTORY NUMBER: the last of 32 static kernels adds that number.
write_checkout() {
  local index
  mkdir -p "$1"
  {
    echo 'extern "C" int printf(const char *, ...);'
    echo 'static __device__ long step = 1;'
    for index in $(seq 31); do echo "static __global__ void k$index(long *cell) { *cell += step * $index; }"; done
    echo "static __global__ void k32(long *cell) { *cell += $2; }"
    echo "int main() { long sum = 0; for (auto *k : (void (*[])(long *)){$(seq -s, -f k%g 32)}) sum = launch(k, sum);"
    printf '%s\n' 'printf("%ld\n", sum); }'
  } >"$1/k.cpp"
}

# expect_compile DIRECTORY SUM: leaves the number of compiled jobs in MISSES.
expect_compile() {
  run plain_compile -O2 -include "$FIXTURES/runtime/launch.h" "$PWD/$1/k.cpp" -o k.o
  MISSES=$(cache_misses)
  plain_link k.o -o app
  run run_on ./app
  expect_output "$2"
}

write_checkout first 4
expect_compile first 500
expect "$MISSES" -ge 4

sed -i '1i // A comment.' first/k.cpp
expect_compile first 500
expect_equal "$MISSES" 0

write_checkout second 4
expect_compile second 500
expect_equal "$MISSES" 0

write_checkout second 104
expect_compile second 600
expect_equal "$MISSES" 1
