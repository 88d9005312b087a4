# When ptxas is killed, the error names the signal and the kernel that was being compiled.

# shellcheck source=llvm-tests/process/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"

die() {
  kill -KILL $$
}
replace_tool ptxas die

expect_error offlink "${LINK_ARGUMENTS[@]}" -o out
expect_has "ptxas failed on kernel \`k\` of k.o" SIGKILL
expect_recovery
