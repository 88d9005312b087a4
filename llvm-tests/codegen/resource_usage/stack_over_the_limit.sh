# A stack over the hardware's limit is an error, whether the calls are direct or indirect and the slice is cut or not.
# It does not cause the fallback to one module.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

cat >k.hip <<'EOF'
#define LARGE(name, rest)                                \
  __device__ __attribute__((noinline)) int name(int x) { \
    volatile int a[22000];                               \
    a[x] = x;                                            \
    return a[x / 2] + rest;                              \
  }
LARGE(inner, 1)
LARGE(outer, inner(x))

#ifdef INDIRECT
__device__ auto pointer = outer;
KERNEL k(int *p) { *p = pointer(*p); }
#else
KERNEL k(int *p) { *p = outer(*p); }
#endif
EOF

# The shell function `offlink` turns the fallback off, and "$OFFLINK" leaves it on.
expect_each_link_fails_with() {
  local size program
  for size in "$FINEST" "$UNCUT"; do
    for program in offlink "$OFFLINK"; do
      expect_error "$program" link k.o --arch gfx90a --piece-size "$size" -o out
      expect_has "$1"
      expect_lacks 'offlink: warning: linking as one module: '
    done
  done
}

hipcc k.hip
expect_each_link_fails_with "exceeds limit (131056) in function 'k'"

hipcc -DINDIRECT k.hip
expect_each_link_fails_with "kernel \`k\` needs 176"
