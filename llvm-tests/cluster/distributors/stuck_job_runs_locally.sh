# The link takes back a job that hangs on a worker that still sends its heartbeat, and compiles the job itself.

# shellcheck source=llvm-tests/cluster/support/slurm.sh
source "$SUPPORT/slurm.sh"

build_locally cuda
start_server slurm

hang_on_one_worker() {
  if [[ ${SLURMD_NODENAME:-} ]] && mkdir "$SANDBOX/hung" 2>/dev/null; then
    sleep 600
  fi
  real_tool "$@"
}
replace_ptxas hang_on_one_worker

link_into stuck "$USE_ONLY_SLURM" "$STAND_IN_TOOLKIT"
expect_same_as_local stuck
expect_one_warning stuck 'seems to be stuck'
expect_compiled_here 1 stuck
expect_nothing_left
