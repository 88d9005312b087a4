# With CUDA 13's ptxas and nvlink, whose cubins have a newer form, a program runs right in slices, in pieces and as whole
# programs for ptxas. Its report has the kernels, the registers and the stacks that cuobjdump reads.

# shellcheck source=llvm-tests/support/cuda_releases.sh
source "$ROOT/llvm-tests/support/cuda_releases.sh"

export PLATFORM=cuda
compile_for -gline-tables-only "$FIXTURES"/programs/kernels/*.cpp

use_cuda 13
for option in --offlink-slice=kernel --offlink-piece-size=30 --offlink-ptxas=whole; do
  echo "checking $option"
  run link_for ./*.o "-Wl,--cuda-path=$TOOLKIT,--offlink-report=r.json,$option" -o app
  run offlink inspect --json app
  expect_has 'release 13.'

  run cuobjdump -res-usage app
  expect_count "$(jq '.targets[0].kernels | length' r.json)" 'CONSTANT[0]:'
  "$ROOT/llvm-tests/report/support/check_figures.py" cuobjdump r.json <<<"$OUTPUT"

  run run_on ./app
  expect_output 'ok 18 checks'
done
