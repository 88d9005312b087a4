# Slices share runs of ptxas, and each gets the cubin that it gets alone, whatever else is in the run. nvlink links
# those cubins into the image that it links from ptxas's own cubins.
# FOR-EACH: TOOLS 12-sm_70 12-sm_80 13-sm_90

source "$ROOT/llvm-tests/support/cuda_releases.sh"
# shellcheck source=llvm-tests/codegen/support/ptxas_batches.sh
source "$SUPPORT/ptxas_batches.sh"
use_cuda "${TOOLS%-*}"
ARCH=${TOOLS#*-}

cudacc "$FIXTURES/programs/varied_kernels.cu" --cuda-feature=+ptx80
# These two kernels have one canonical name, and different code.
for number in 3 5; do
  echo "static __global__ void twin(int *x) { *x *= $number; } void *twin$number = (void *)twin;" >"twin$number.cu"
  cudacc "twin$number.cu" --cuda-feature=+ptx80
done
inputs=(varied_kernels.o twin3.o twin5.o --device-lib "$CUDA_PATH/nvvm/libdevice/libdevice.10.bc")

# With --save-temps, each slice has a run of its own.
link_counting_runs alone "${inputs[@]}" --save-temps
mv hashes alone.hashes
expect_equal "$(batch_runs)" 0
expect "$(single_runs)" -gt 50
expect_equal "$(grep -l '\.entry .*twin' alone/*.ptx | wc -l)" 2

link_counting_runs batched "${inputs[@]}"
expect "$(wc -l <hashes)" -gt 50
cmp hashes alone.hashes
cmp batched/image alone/image
# Few kernels are left to run alone, so no large batch has failed.
expect "$(single_runs)" -le 6

# Each seed picks other kernels, and so other neighbours for each.
mapfile -t names < <(sed -nE 's/^\.visible \.entry ([a-z_]+)\(.*/\1/p' alone/*.ptx | sort)
for seed in 1 2; do
  RANDOM=$seed
  filters=(--kernel twin)
  for name in "${names[@]}"; do
    if ((RANDOM % 4 == 0)); then filters+=(--kernel "$name"); fi
  done
  link_counting_runs "seed$seed" "${inputs[@]}" "${filters[@]}"
  expect "$(batch_runs)" -gt 0
  # Only the cubin of the variables may be new.
  expect "$(comm -23 hashes alone.hashes | wc -l)" -le 1
done

mkdir plain
for text in alone/*.ptx; do
  cp "$text" slice.ptx
  ptxas -m64 -arch "$ARCH" -O3 -v -c slice.ptx -o slice.cubin 2>/dev/null
  mv slice.cubin "plain/$(basename "$text" .ptx).cubin"
done
for directory in plain alone; do
  (cd "$directory" && nvlink -arch "$ARCH" ./*.cubin -o relinked)
done
cmp plain/relinked alone/relinked
