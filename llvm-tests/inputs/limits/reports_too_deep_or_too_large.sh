# `offlink report` refuses a saved report that nests too deeply or is too large.

# shellcheck source=llvm-tests/inputs/support/limits.sh
source "$SUPPORT/limits.sh"

printf '{"version": 1, "targets": ' >deep.json
head -c 1M /dev/zero | tr '\0' '[' >>deep.json
expect_error capped offlink report deep.json
expect_has 'deep.json: it is not a kernel report'

truncate -s 2G huge.json
expect_error capped offlink report huge.json
expect_has 'huge.json: the report is larger than'
