# A link that works under some limit on address space also works under any higher one, with the same output.

# shellcheck source=llvm-tests/inputs/support/limits.sh
source "$SUPPORT/limits.sh"
link_four_kernels
echo 'int large;' | clang -x c -c - -o large.o
truncate -s 300M large.o

link_within_mebibytes() {
  ulimit -v $(($1 << 10))
  offlink "${LINK_ARGUMENTS[@]}" large.o -o image
}
expect_success_from_some_limit_on link_within_mebibytes {400..2000..80}
