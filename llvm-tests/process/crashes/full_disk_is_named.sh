# A full disk is an error that names the output or the kernel being written, and it leaves no partial file.

# shellcheck source=llvm-tests/process/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"

mkdir -p toolkit/bin

# link_with_file_limit BLOCKS ARGUMENT...
link_with_file_limit() (
  ulimit -f "$1"
  offlink "${LINK_ARGUMENTS[@]}" "${@:2}"
)

expect_error offlink "${LINK_ARGUMENTS[@]}" --emit ptx -o /dev/full
expect_has '/dev/full: No space left'

expect_error link_with_file_limit 0 --emit ptx -o out
expect_has 'out: File too large'

expect_error link_with_file_limit 0 -o out
expect_has "kernel \`k\` of k.o" 'File too large'

expect_error link_with_file_limit 1 -o out
expect_has "kernel \`k\` of k.o"

expect_equal "$(find . -name '.offlink*' -o -name '.tmp*')" ''
expect_recovery
