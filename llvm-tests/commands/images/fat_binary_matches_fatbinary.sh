# A CUDA fat binary has the same bytes as the one that NVIDIA's `fatbinary` makes from the same cubins.

# shellcheck source=llvm-tests/commands/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"
gpus=sm_90a,sm_80
if ((V != 19)); then
  gpus+=,sm_120,sm_100a
fi
ARCH=$gpus cudacc k.cu
offlink wrap --emit-fatbin-only k.o -o ours

images=()
for gpu in ${gpus//,/ }; do
  offlink extract ours --arch "$gpu" -o "$gpu.cubin"
  images+=("--image3=kind=elf,sm=${gpu#sm_},file=$gpu.cubin")
done
fatbinary -64 --create theirs "${images[@]}"

cmp ours theirs
expect_equal "$(kernels_of theirs | wc -l)" "${#images[@]}"
