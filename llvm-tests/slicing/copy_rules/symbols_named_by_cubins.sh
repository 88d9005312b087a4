# A function that a cubin calls is exported from one slice, which also has the kernels that call into that cubin.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >a.cu <<'EOF'
__shared__ int state;
DEVICE int from_cubin(int);
DEVICE int from_bitcode(int x) { return state + x; }
KERNEL calls(int *p) {
  state = *p;
  *p = from_cubin(*p);
}
KERNEL apart(int *p) { *p = from_bitcode(*p); }
EOF
cat >b.cu <<'EOF'
DEVICE int from_bitcode(int);
DEVICE int from_cubin(int x) { return from_bitcode(x) + 1; }
EOF
cudacc a.cu
cudacc -fno-offload-lto b.cu

save_slices ptx a.o b.o --arch sm_80
run cat slices/0
expect_has '.entry calls' ') from_bitcode('
expect_slices_with 1 '.visible .func'
expect_equal "$(kernels_of out)" 'sm_80: apart calls'
