# A slice is cut into pieces only if offlink can show that this is safe.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

# expect_slice_is cut|uncut: standard input defines the function `f` that the kernel calls.
expect_slice_is() {
  {
    echo '#define NOINLINE static __device__ __attribute__((noinline))'
    echo 'KERNEL k(long *p);'
    cat
    echo 'KERNEL k(long *p) { *p = f(*p) + 1; }'
  } >k.hip
  hipcc -foffload-lto k.hip
  run offlink link k.o --arch gfx90a --piece-size "$FINEST" -v -o image
  expect_equal "$(cut_or_uncut)" "$1"
}

# A direct call.
expect_slice_is cut <<'EOF'
NOINLINE long f(long x) { return x * x; }
EOF

# A virtual call.
expect_slice_is cut <<'EOF'
struct V { __device__ virtual long g() { return 1; } };
__device__ V v, *to = &v;
NOINLINE long f(long) { return to->g(); }
EOF

# Dynamic LDS.
expect_slice_is uncut <<'EOF'
extern __shared__ long cells[];
NOINLINE long f(long x) { return cells[x]; }
EOF

# An assembler directive.
expect_slice_is uncut <<'EOF'
NOINLINE long f(long x) {
  asm volatile(".set seen, 1");
  return x * x;
}
EOF

# A function in a named section.
expect_slice_is uncut <<'EOF'
NOINLINE __attribute__((section("own"))) long f(long x) { return x * x; }
EOF

# A call with the wrong signature.
expect_slice_is uncut <<'EOF'
NOINLINE long g(int x) { return x * x; }
NOINLINE long f(long x) { return ((long (*)(long))g)(x); }
EOF

# An address-taken kernel.
expect_slice_is uncut <<'EOF'
KERNEL other(long *) {}
__device__ void (*kept[])(long *) = {other, k};
NOINLINE long f(long x) { return x + (long)kept[x]; }
EOF
