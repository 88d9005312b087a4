# What the tests with Slurm share.

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"
# shellcheck source=llvm-tests/process/support/background.sh
source "$ROOT/llvm-tests/process/support/background.sh"

export USE_SLURM=-Wl,--offlink-distributor=slurm
export USE_ONLY_SLURM=$USE_SLURM,--offlink-distribute-all
export STAND_IN_TOOLKIT=-Wl,--cuda-path=$PWD/toolkit

# Takes the functions of `replace_tool`. SLURMD_NODENAME tells them whether they run on a worker.
replace_ptxas() {
  replace_tool ptxas "$@"
  ln -sf "$CUDA_PATH/bin/nvlink" toolkit/bin
}

slurm_is_idle() {
  [[ -z $(squeue --noheader && squeue --noheader --steps) ]]
}

# Checks that the links have left no job or step in Slurm's queue, and no file.
expect_nothing_left() {
  wait_until slurm_is_idle
  expect_no_temporary_files
}
