# When the host linker is killed, the part of the output that it wrote is removed.

# shellcheck source=llvm-tests/process/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"

write_half_and_die() {
  echo half >"$(output_file "$@")"
  kill -KILL $$
}
replace_tool ld write_half_and_die

expect_error offlink wrap --linker-path=toolkit/bin/ld k.o -o out
expect_has 'ld failed on out' SIGKILL
