# The link compiles a job itself if the worker dies, has another ptxas or never starts.

# shellcheck source=llvm-tests/cluster/support/slurm.sh
source "$SUPPORT/slurm.sh"

build_locally cuda
start_server slurm

kill_one_worker() {
  if [[ ${SLURMD_NODENAME:-} && ${FAULT:-} == dies ]] && mkdir "$SANDBOX/killed" 2>/dev/null; then
    kill -KILL "$PPID"
    exit 1
  fi
  real_tool "$@"
}
print_another_version() {
  if [[ ${SLURMD_NODENAME:-} && ${FAULT:-} == differs ]]; then
    echo patched
  fi
  real_tool "$@"
}
replace_ptxas kill_one_worker print_another_version

FAULT=dies link_into dies "$USE_ONLY_SLURM" "$STAND_IN_TOOLKIT"
expect_one_warning dies 'has died'
expect_compiled_here 1 dies

FAULT=differs link_into differs "$USE_ONLY_SLURM" "$STAND_IN_TOOLKIT"
expect_one_warning differs 'the job is for another ptxas'
expect_equal "$(statistic differs distributed)" 0

link_into no-partition "$USE_ONLY_SLURM,--offlink-distributor-arg=--partition=missing"
run cat no-partition/log
expect_has 'compiling here instead: srun: ' partition

scontrol update 'nodename=n[1-3]' state=drain reason=test
link_into never-starts "$USE_SLURM" "$STAND_IN_TOOLKIT" -Wl,--offlink-distributor-arg=--begin=now+600

expect_same_as_local dies differs no-partition never-starts
expect_nothing_left

# with-server waits for idle nodes before it stops Slurm.
scontrol update 'nodename=n[1-3]' state=resume
