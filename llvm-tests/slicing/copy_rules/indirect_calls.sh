# A kernel that makes an indirect call is in the same slice as every function that it may call.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/slicing/support/compile.sh
source "$SUPPORT/compile.sh"
# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.cu <<'EOF'
static __device__ int callback(int x) { return x * x; }
__device__ int (*pointer)(int);
KERNEL sets() { pointer = callback; }
KERNEL calls(int *p) { *p = pointer(*p); }
KERNEL apart(int *p) { *p = 1; }
EOF
gpucc k.cu

save_slices postopt.bc k.o --arch "$ARCH"
run cat slices/0
expect_has 'void @sets(' 'void @calls(' callback
expect_lacks @apart
expect_slices_with 1 callback
