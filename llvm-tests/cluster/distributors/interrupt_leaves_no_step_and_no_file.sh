# Ctrl-C cancels the link's Slurm job and removes its files, whether the workers are running or still pending.

# shellcheck source=llvm-tests/cluster/support/slurm.sh
source "$SUPPORT/slurm.sh"

PLATFORM=cuda compile_for "$FIXTURES"/programs/kernels/*.cpp
start_server slurm

hang_on_workers() {
  if [[ ${SLURMD_NODENAME:-} ]]; then
    touch "$SANDBOX/begun"
    sleep 600
  fi
  real_tool "$@"
}
replace_ptxas hang_on_workers

link=("$OFFLINK" link ./*.o --arch sm_80 --cuda-path toolkit --distributor slurm --distribute-all -o out)

interrupt_link() {
  kill -INT "$LINK_PID"
  finish_link
  expect_equal "$STATUS" 130
  expect_output 'offlink: interrupted'
  expect ! -e out

  # A worker may outlive the link, and keeps its temporary files until Slurm has stopped it.
  expect_nothing_left
}

job_is_pending() {
  [[ $(squeue --noheader --states=pending) == *offlink* ]]
}

start_link "${link[@]}"
wait_during_link test -e begun
interrupt_link

start_link "${link[@]}" --distributor-arg=--begin=now+600
wait_during_link job_is_pending
interrupt_link
