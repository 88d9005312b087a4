# The check of an image accepts an undefined LDS variable that no kernel reaches. The debug information names the
# variable, which gets no address. clang-linker-wrapper leaves it undefined too.

cat >k.hip <<'EOF'
DEVICE int unreached(int x) {
  __shared__ volatile int tile[4];
  return tile[x & 3] = x;
}
__device__ int (*table)(int) = unreached;
KERNEL k(int *p) { *p = 1; }
EOF
hipcc -g k.hip
offlink link k.o --arch gfx90a -o image

run llvm-nm image
expect_has 'U _ZZ9unreachedE4tile'
