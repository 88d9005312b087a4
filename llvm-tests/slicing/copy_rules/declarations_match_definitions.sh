# A slice declares an imported variable with the address space and the size of its definition, as nvlink requires.
# If the definition is in a cubin, nvlink's error names the kernel.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >user.cu <<'EOF'
extern __device__ const int table[];
extern __device__ struct Opaque opaque;
KERNEL k(const void **p) {
  p[0] = &table[(long)p[2]];
  p[1] = &opaque;
}
EOF
cat >definitions.cu <<'EOF'
extern __device__ const int table[] = {1, 2};
__device__ struct Opaque { long a, b; } opaque;
EOF
cudacc user.cu definitions.cu

save_slices ptx user.o definitions.o --arch sm_80
run cat slices/1
expect_has '.extern .const .align 4 .b8 table[8]' '.extern .global .align 8 .b8 opaque[16]'

cudacc -fno-offload-lto definitions.cu
expect_error offlink link user.o definitions.o --arch sm_80 -o out
expect_has 'nvlink failed' "'table' in 'definitions.o'" "kernel \`k\` of user.o"
