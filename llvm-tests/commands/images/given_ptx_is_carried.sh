# PTX that is an input is compiled, and is also carried in the fat binary beside the cubin.

# shellcheck source=llvm-tests/commands/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"
cudacc k.cu
offlink link k.o --arch sm_80 --emit ptx -o k.ptx
offlink pack --image=file=k.ptx,triple=nvptx64-nvidia-cuda,arch=sm_80,kind=cuda -o package

offlink wrap --emit-fatbin-only package -o k.fatbin
run cuobjdump -ptx -res-usage k.fatbin
expect_has 'Function _Z3addi' '.entry _Z3addi'
