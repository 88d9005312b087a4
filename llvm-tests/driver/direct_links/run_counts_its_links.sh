# `offlink run` ends with one line that says how many links offlink took, or why it took none.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"
write_two_kernels >k.cpp
echo 'int main() {}' >host.c
old_compile -fgpu-rdc k.cpp -o old.o
compile_for k.cpp
clang -c host.c

# B is not exported, so only `offlink run` selects offlink in these builds.
export -f old_clang old_link link_for

# check STATUS START_OF_THE_ONLY_LINE SCRIPT
check() {
  expect_status "$1" offlink run -- bash -c "$3"
  expect_equal "${OUTPUT:0:${#2}}" "$2"
  expect_lacks $'\n'
}

run offlink run -- bash -c 'old_link -fgpu-rdc old.o -o one & link_for k.o -o two; wait'
expect_output 'offlink: took 2 links'

check 1 'offlink: took 1 link, of which 1 failed' 'link_for k.o k.o host.o -Wl,--offlink-why 2>/dev/null'
check 7 "offlink: took no link: clang's links had no device code" 'clang --offload-link host.o; exit 7'
check 0 'offlink: took no link: the build was up to date' 'gcc host.o'

# This build sends SIGTERM to `offlink run`, and waits to be stopped in turn.
expect_status 143 offlink run -- sh -c "kill \$PPID; exec sleep 60"
expect_has 'offlink: took no link'
