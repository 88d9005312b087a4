# On each NVIDIA architecture, a report's figures agree with cuobjdump, ptxas and NVIDIA's occupancy calculator.
# FOR-EACH: RELEASE 12 13

# shellcheck source=llvm-tests/support/cuda_releases.sh
source "$ROOT/llvm-tests/support/cuda_releases.sh"
use_cuda "$RELEASE"

flags=()
if ((RELEASE == 12)); then
  headers=$TOOLKIT/include
  architectures=(sm_70 sm_75 sm_80 sm_86 sm_89 sm_90)
else
  # CUDA 13 writes the newer form of cubin for every architecture, and CUDA 12 only from sm_100 on.
  headers=$TOOLKIT/targets/x86_64-linux/include
  architectures=(sm_75 sm_80 sm_90)
  if ((V >= 22)); then
    architectures+=(sm_88 sm_110)
    flags=(--cuda-feature=+ptx90)
  fi
fi
if ((V != 19)); then
  architectures+=(sm_100 sm_120)
fi
clang++ -w -I"$headers" "$FIXTURES/report/occupancy.cpp" -o occupancy

for arch in "${architectures[@]}"; do
  echo "checking $arch"
  ARCH=$arch cudacc "${flags[@]}" "$FIXTURES/report/shapes.cu"
  run offlink link shapes.o --arch "$arch" --cuda-path "$TOOLKIT" --ptxas-arg=-v --report r.json -o image
  expect_equal "$(jq '.targets[0].kernels | length' r.json)" 25

  "$SUPPORT/check_figures.py" ptxas r.json <<<"$OUTPUT"
  cuobjdump -res-usage image | "$SUPPORT/check_figures.py" cuobjdump r.json
done
