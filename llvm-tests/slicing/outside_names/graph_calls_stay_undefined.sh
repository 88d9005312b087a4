# A function of CUDA's graph API stays undefined in the image, since the driver provides it.

cat >k.cu <<'EOF'
DEVICE void cudaGraphSetConditional(unsigned long long, unsigned);
KERNEL again(unsigned long long handle, int *count) { cudaGraphSetConditional(handle, --*count > 0); }
EOF
cudacc k.cu
offlink link k.o --arch sm_80 --emit ptx -o k.ptx
offlink link k.o --arch sm_80 -o image

run llvm-nm image
expect_has 'U cudaGraphSetConditional'
