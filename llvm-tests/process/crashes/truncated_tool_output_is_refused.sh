# A truncated cubin is an error, even if the tool that wrote it reported success.
# FOR-EACH: TOOL ptxas nvlink

# shellcheck source=llvm-tests/process/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"

truncate_output() {
  real_tool "$@"
  truncate -s -100 "$(output_file "$@")"
}
replace_tool "$TOOL" truncate_output

expect_error offlink "${LINK_ARGUMENTS[@]}" -o out
expect_has "$TOOL left its output unfinished" sm_80
expect_recovery
