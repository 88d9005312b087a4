# A DTLTO distributor gives the bytes, diagnostics and report of a local link. So does one that fails, damages a result
# or does not exist, with a warning.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"

build_locally "$PLATFORM"
cp "$SUPPORT/distributor.py" distributor
distributor=-Wl,--offlink-distributor=./distributor

link_into distributed "$distributor"
expect_program_is_right distributed
expect_compiled_here 0 distributed
expect_no_warning distributed
expect "$(statistic distributed 'cache misses')" -ge "$(statistic local 'cache misses')"

link_into failed "$distributor,--offlink-distributor-arg=--fail"
expect "$(statistic failed distributed)" -ge 2
run cat failed/log
expect_has 'compiling here instead: ./distributor: ' 'out of licences'

link_into damaged "$distributor,--offlink-distributor-arg=--damage"
expect_one_warning damaged 'missing or damaged'

link_into missing -Wl,--offlink-distributor=./missing
expect_one_warning missing ./missing

expect_same_as_local distributed failed damaged missing
expect_no_temporary_files
