# Both offlink and clang-linker-wrapper link what `offlink embed` writes, for a host object and for host bitcode.

# shellcheck source=llvm-tests/commands/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"
hipcc k.cu
offlink extract k.o -o k.bc
offlink pack --image=file=k.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip -o package
echo 'int main(void) {}' >main.c

check() {
  clang -w "$@" -c main.c
  offlink embed main.o package -o fat.o

  gpulink "$@" fat.o -o app
  expect_equal "$(kernels_of app)" 'gfx90a: _Z3addi'

  peer gpulink "$@" fat.o -o control
  expect_equal "$(kernels_of control)" 'gfx90a: _Z3addi'
}
check
check -flto -fuse-ld=lld

expect_error offlink embed main.o k.bc -o out
expect_has 'k.bc: it is not a package'
