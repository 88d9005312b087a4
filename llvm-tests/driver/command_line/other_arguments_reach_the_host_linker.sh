# The arguments that are not the wrapper's own reach the host linker unchanged and in order, with response files
# expanded.

# shellcheck source=llvm-tests/driver/support/echo_linker.sh
source "$SUPPORT/echo_linker.sh"
printf "\xEF\xBB\xBF'two words.o'\r\n--opt-level=O1 @inner.rsp" >more.rsp
printf %s -omagic >inner.rsp

run offlink wrap --device-debug --linker-path=./echo-ld --library=m -- @more.rsp -lto-O2 @absent -compress -oapp
expect_output --library=m -- 'two words.o' -omagic -lto-O2 @absent -oapp
