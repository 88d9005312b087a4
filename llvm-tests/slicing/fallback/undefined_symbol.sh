# An undefined symbol causes the fallback to one module only if whole-program optimization could remove its use.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/slicing/support/compile.sh
source "$SUPPORT/compile.sh"

cat >guarded.cu <<'EOF'
struct Config { const char *name; int tracing; };
DEVICE void trace();
static __device__ const Config config = {"release", 0};
KERNEL a(const Config **seen) { *seen = &config; }
DEVICE int is_tracing(const Config *config) { return config->tracing; }
KERNEL b(int *out) {
  if (is_tracing(&config))
    trace();
  *out = 1;
}
EOF
cat >plain.cu <<'EOF'
DEVICE void trace();
KERNEL a() {}
KERNEL b() { trace(); }
EOF
# The compiler must leave the condition for the link to fold.
gpucc -Xclang -disable-llvm-passes guarded.cu
gpucc plain.cu

expect_status 0 "$OFFLINK" link --arch "$ARCH" --slice kernel guarded.o -o image
expect_has 'offlink: warning: linking as one module: ' "\`trace\`"

expect_error "$OFFLINK" link --arch "$ARCH" --slice kernel plain.o -o out
expect_has "\`trace\`"
expect_lacks 'offlink: warning: linking as one module: '
