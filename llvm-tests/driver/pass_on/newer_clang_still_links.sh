# With only the build for LLVM 19 installed, clang 22 still links a program that runs.
# REQUIRES: llvm19
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/driver/support/pass_on.sh
source "$SUPPORT/pass_on.sh"
PATH=$(offlink_llvm 22)/bin:$PATH
mkdir bin
cp "$OFFLINK" bin/offlink
write_program
compile_for main.cpp

B='' COMPILER_PATH=$(bin/offlink prefix) run link_for main.o -Wl,--offlink-slice=kernel -o app
expect_output 'offlink: warning: no build for LLVM 22: running clang-linker-wrapper'
run run_on ./app
expect_output 42
