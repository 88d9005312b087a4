# Runs a link in the background, so that a test can send it signals.

# shellcheck source=llvm-tests/process/support/stand_ins.sh
source "$ROOT/llvm-tests/process/support/stand_ins.sh"

# Starts a command, and sets LINK_PID. SIGINT gets its default action, since a background job would ignore it.
start_link() {
  env --default-signal "$@" &>link.log &
  LINK_PID=$!
}

link_has_ended() {
  ! kill -0 "$LINK_PID" 2>/dev/null
}

succeeds_during_link() {
  if link_has_ended; then
    fail "the link ended before: $*"$'\n'"$(<link.log)"
  fi
  "$@"
}

# Waits until a command succeeds. The test fails if the link ends first.
wait_during_link() {
  wait_until succeeds_during_link "$@"
}

# Waits for the link to end, and sets STATUS and OUTPUT as `try` does. The link must not have fallen back to one module.
finish_link() {
  wait_until link_has_ended
  STATUS=0
  wait "$LINK_PID" || STATUS=$?
  OUTPUT=$(<link.log)
  expect_lacks 'offlink: warning: linking as one module: '
}

# expect_interrupted STATUS: the link ends with that status, says first that it was interrupted, and leaves no file.
expect_interrupted() {
  finish_link
  expect_equal "$STATUS" "$1"
  [[ $OUTPUT == 'offlink: interrupted'* ]] || fail "the link said: $OUTPUT"
  expect ! -e out
  expect_equal "$(ls -A tmp)" ''
}

# has_lines NUMBER FILE
has_lines() {
  (($(wc -l <"$2") == $1))
}
