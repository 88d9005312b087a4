# When the compiling process is killed, as by the out-of-memory killer, the error names the kernel and suggests fewer
# threads.

# shellcheck source=llvm-tests/process/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"

kill_parent() {
  kill -KILL "$PPID"
  exec sleep 600
}
replace_tool ptxas kill_parent

expect_error offlink "${LINK_ARGUMENTS[@]}" -o out
expect_has "killed by signal 9 while compiling kernel \`k\` of k.o" --wrapper-jobs
expect_recovery
