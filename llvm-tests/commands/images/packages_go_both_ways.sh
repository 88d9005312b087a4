# LLVM's packager reads what `offlink pack` writes, and `offlink extract` reads what the packager writes.

# shellcheck source=llvm-tests/commands/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"
hipcc k.cu
offlink extract k.o -o k.bc

packager=llvm-offload-binary
if ((V == 19)); then
  packager=clang-offload-packager
fi
target=triple=amdgcn-amd-amdhsa,arch=gfx90a

offlink pack --image="file=k.bc,$target,kind=hip,feature=+a,feature=+b" -o ours
"$packager" ours --image="file=back.bc,$target"
cmp k.bc back.bc

"$packager" --image="file=k.bc,$target,kind=hip" -o theirs
offlink extract theirs -o again.bc
cmp k.bc again.bc

expect_error offlink pack --image=file=k.bc -o out
expect_has 'triple= is missing'
