# Response files and pipes that never end, or that expand without bound, are refused.

# shellcheck source=llvm-tests/inputs/support/limits.sh
source "$SUPPORT/limits.sh"

for i in {0..29}; do
  echo "@r$((i + 1)) @r$((i + 1))" >"r$i"
done
touch r30
expect_error capped wrap @r0
expect_has 'response files nest'

expect_error capped wrap @/dev/zero
expect_has /dev/zero

truncate -s 1T sparse
expect_error capped wrap @sparse
expect_has sparse

read_endless_arguments() { wrap @<(yes a.o); }
expect_error capped read_endless_arguments
expect_has 'more than 32 MiB'

inspect_endless_file() { offlink inspect <(yes); }
expect_error capped inspect_endless_file
expect_has 'more than 256 MiB'
