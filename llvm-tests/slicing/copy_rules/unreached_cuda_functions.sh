# A CUDA device function that no kernel reaches is kept only in relocatable output.

echo 'DEVICE int unreached(int x) { return x; } KERNEL k() {}' >k.cu
cudacc k.cu

run offlink link k.o --arch sm_80 --emit ptx -o -
expect_lacks unreached

offlink link k.o --arch sm_80 --emit obj -o k.cubin
run llvm-nm k.cubin
expect_has unreached
