# A link that takes over a second shows a progress bar on a terminal, and prints nothing elsewhere.

# shellcheck source=llvm-tests/process/support/stand_ins.sh
source "$SUPPORT/stand_ins.sh"
# shellcheck source=llvm-tests/process/support/eight_kernels.sh
source "$SUPPORT/eight_kernels.sh"

# The delay is the input of this test. A slower machine only makes the link longer.
delay_first_job() {
  if mkdir "$SANDBOX/delayed" 2>/dev/null; then
    sleep 1.1
  fi
  real_tool "$@"
}
replace_tool ptxas delay_first_job

link=(link k.o --arch sm_80 --slice kernel --cache off --cuda-path toolkit -j 1 -o image)

TERM=xterm run script -qec "$OFFLINK ${link[*]}" /dev/null
expect_has ' jobs, '

rmdir delayed
run offlink "${link[@]}"
expect_output ''
