# SIGTERM to the link, or Ctrl-C to its process group, stops ptxas and leaves no file. The message names the kernel.

# shellcheck source=llvm-tests/process/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"

hang() {
  echo $$ >"$SANDBOX/ptxas.pid"
  exec sleep 600
}
replace_tool ptxas hang

start_hanging_link() {
  rm -f ptxas.pid
  # With job control, the link gets a process group of its own, as in a terminal.
  set -m
  start_link "$OFFLINK" "${LINK_ARGUMENTS[@]}" -o out
  set +m
  wait_during_link test -s ptxas.pid
}

expect_stopped() {
  expect_interrupted "$1"
  expect_has "while compiling kernel \`k\` of k.o"
  expect_status 1 kill -0 "$(<ptxas.pid)"
}

start_hanging_link
kill -TERM "$LINK_PID"
expect_stopped 143

start_hanging_link
kill -INT -- "-$LINK_PID"
expect_stopped 130

expect_recovery
