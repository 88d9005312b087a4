# Static variables of one name in two files stay two variables, although each is shared between slices.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/slicing/support/compile.sh
source "$SUPPORT/compile.sh"

cat >k.cu <<'EOF'
static __device__ int count;
KERNEL A(int *p) { *p = ++count; }
KERNEL B(int *p) { *p = --count; }
EOF
gpucc k.cu -DA=a -DB=b -o 1.o
gpucc k.cu -DA=c -DB=d -o 2.o
offlink link 1.o 2.o --arch "$ARCH" --slice kernel -o image

run llvm-nm --defined-only image
expect_count 2 count
