# A kernel that enters a cycle of calls anywhere gets the registers of an indirect callee of the cycle. From version 21
# on, LLVM itself does not give them to the member of the cycle that it compiles last.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

cat >k.hip <<'EOF'
#define NOINLINE static __device__ __attribute__((noinline))
NOINLINE int wide(int x) {
  asm volatile("" : "={v90}"(x));
  asm volatile("" : "={s70}"(x));
  return x;
}
__device__ int (*pointer)(int) = wide;

NOINLINE int odd(int x);
NOINLINE int even(int x) { return x ? odd(x - 1) * odd(x / 2) : 1; }
NOINLINE int odd(int x) { return x ? even(x - 1) * even(x / 2) : pointer(x) + 1; }

KERNEL __attribute__((launch_bounds(256))) from_even(int *p) { *p = even(*p); }
KERNEL __attribute__((launch_bounds(256))) from_odd(int *p) { *p = odd(*p); }
EOF
hipcc k.hip

for size in "$FINEST" "$UNCUT"; do
  offlink link k.o --arch gfx90a --piece-size "$size" -o image
  run llvm-readelf --notes image
  expect_count 2 .name:
  notes=$OUTPUT

  # A kernel's register counts follow its name. Six scalar registers are reserved.
  for kernel in from_even from_odd; do
    OUTPUT=$(sed -n "/\.name: *$kernel\$/,/\.vgpr_count:/p" <<<"$notes")
    expect "$(number_after .vgpr_count:)" -ge 91
    expect "$(number_after .sgpr_count:)" -ge $((71 + 6))
  done
done
