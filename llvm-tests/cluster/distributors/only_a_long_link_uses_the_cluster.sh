# A short link starts nothing on the cluster. A long link compiles both there and on its own cores, and its progress bar
# counts the jobs on other machines.

# shellcheck source=llvm-tests/cluster/support/slurm.sh
source "$SUPPORT/slurm.sh"

build_locally cuda
start_server slurm

# A job for the short link is the only one, so none ever waits for a core.
echo 'KERNEL k(int *p) { *p = 1; }' >k.cu
cudacc k.cu -o k.obj
offlink link k.obj --arch sm_80 --distributor slurm -o short
run scontrol show job
expect_has 'No jobs'

# The stand-ins order the events of a long link: ptxas starts here, then the workers start, then ptxas starts on a
# worker, and only then does the job here end. So each side gets a job, however slow the other is.
start_workers_after_local_job() {
  touch "$SANDBOX/events/srun"
  wait_until test -e "$SANDBOX/events/local-job"
  exec "$REAL_TOOL" "$@"
}
replace_tool srun start_workers_after_local_job
mkdir stand-ins
mv toolkit/bin/srun stand-ins
PATH=$PWD/stand-ins:$PATH

wait_for_remote_job() {
  if [[ ${SLURMD_NODENAME:-} ]]; then
    touch "$SANDBOX/events/remote-job"
  else
    touch "$SANDBOX/events/local-job"
    if [[ ${HAS_ESTIMATE:-} && ! -e $SANDBOX/events/srun ]]; then
      sleep 1.5
    else
      wait_until test -e "$SANDBOX/events/remote-job"
    fi
  fi
  real_tool "$@"
}
replace_ptxas wait_for_remote_job

# A slice that is cut into pieces ends without ptxas, and gives the link an estimate of its remaining work. Jobs must
# then be slow until that estimate makes the link run srun. A slower machine only raises the estimate.
mkdir events
HAS_ESTIMATE=yes link_into long "$USE_SLURM" "$STAND_IN_TOOLKIT" -Wl,--wrapper-jobs=1
expect_same_as_local long
expect_no_warning long
expect "$(statistic long distributed)" -ge 1
expect "$(statistic long distributed)" -lt "$(statistic long 'cache misses')"

# Without pieces there is no estimate, and the link runs srun because its first job does not end.
rm events/*
TERM=xterm run script -qec "$OFFLINK link *.o --arch sm_80 --cuda-path toolkit --distributor slurm -j1 -o image" /dev/null
expect_has ' jobs, ' ' on other machines'
expect_nothing_left
