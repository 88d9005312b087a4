# The checks of a shell test. ../README.md lists them. TEST_SCRIPT and TEST_FAILURES come from shell_tests.rs.
set -o errtrace
shopt -s inherit_errexit
trap 'report_failure "status $? from: $BASH_COMMAND"' ERR

# The folder of the files that the tests of this subject share.
export SUPPORT=${TEST_SCRIPT%/*/*}/support

# Records why the test fails, with the lines that led there.
report_failure() {
  local frame
  {
    printf '%s\n' "$1"
    for ((frame = 1; frame < ${#BASH_SOURCE[@]}; frame++)); do
      printf '  at %s:%s\n' "${BASH_SOURCE[frame]#"$ROOT/"}" "${BASH_LINENO[frame - 1]}"
    done
  } >>"$TEST_FAILURES"
}

fail() {
  report_failure "$1"
  exit 1
}

# Runs a command that may fail. Sets STATUS, and OUTPUT to both of its streams.
try() {
  local status_file=$TEST_FAILURES.status.$BASHPID
  # `||` would turn `set -e` off inside a function that is the command, so the subshell writes the status down instead.
  OUTPUT=$(
    (
      trap - ERR
      set +e
      (
        set -e
        "$@" 2>&1
      )
      echo "$?" >"$status_file"
    ) | cat
    # The dot keeps `$(...)` from removing blank lines at the end.
    echo .
  )
  OUTPUT=${OUTPUT%.}
  OUTPUT=${OUTPUT%$'\n'}
  STATUS=$(<"$status_file")
  rm "$status_file"
}

# expect_status STATUS COMMAND...
expect_status() {
  try "${@:2}"
  [[ $STATUS == "$1" ]] || fail "status $STATUS, not $1, from: ${*:2}"$'\n'"$OUTPUT"
}

# Runs a command that must succeed without the fallback to one module.
run() {
  expect_status 0 "$@"
  expect_lacks 'offlink: warning: linking as one module: '
}

# Runs a command that must fail as bad input should: status 1, one error, no file `out` and no temporary file.
expect_error() {
  rm -f "$SANDBOX/out"
  expect_status 1 "$@"
  expect_count 1 'offlink: error: '
  [[ ! -e $SANDBOX/out ]] || fail "an output was left by: $*"
  [[ -z $(ls -A "$SANDBOX/tmp") ]] || fail "temporary files were left by: $*"
}

# OUTPUT has each argument, as plain text.
expect_has() {
  local text
  for text in "$@"; do
    [[ -n $text && $OUTPUT == *"$text"* ]] || fail "\`$text\` is not in:"$'\n'"$OUTPUT"
  done
}

# OUTPUT has none of the arguments.
expect_lacks() {
  local text
  for text in "$@"; do
    [[ $OUTPUT != *"$text"* ]] || fail "\`$text\` is in:"$'\n'"$OUTPUT"
  done
}

# OUTPUT is these lines and no more.
expect_output() {
  local IFS=$'\n'
  expect_equal "$OUTPUT" "$*"
}

# expect_count NUMBER TEXT: OUTPUT has the text that many times.
expect_count() {
  local count
  count=$(count_of "$2")
  ((count == $1)) || fail "\`$2\` is there $count times, not $1:"$'\n'"$OUTPUT"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
  [[ $1 == "$2" ]] || fail "expected:"$'\n'"$2"$'\n'"got:"$'\n'"$1"
}

# Takes the arguments of test(1), as in `expect "$misses" -gt 6` or `expect ! -e out`.
expect() {
  test "$@" || fail "false: $*"
}

# `cmp` alone checks that two files are the same.
expect_different_files() {
  expect_status 1 cmp "$1" "$2"
}

# Prints how many times OUTPUT has a text.
count_of() {
  { grep -aoF -e "$1" <<<"$OUTPUT" || true; } | wc -l
}

# Prints the number that follows the first occurrence of a label in OUTPUT.
number_after() {
  [[ $OUTPUT == *"$1"* && ${OUTPUT#*"$1"} =~ ^[[:space:]]*([0-9]+) ]] || fail "no number follows \`$1\` in:"$'\n'"$OUTPUT"
  echo "${BASH_REMATCH[1]}"
}

# Prints how many jobs a link compiled, from the last statistics in OUTPUT.
cache_misses() {
  OUTPUT=misses${OUTPUT##*'cache misses:'} number_after misses
}

# Prints each image of a file as `arch: kernel kernel ...`.
kernels_of() {
  offlink inspect --json "$1" | jq -r '.images[] | "\(.arch): \([.kernels[]?.symbol] | sort | join(" "))"'
}

# Links the arguments for PLATFORM with clang-linker-wrapper and with offlink, and runs both programs. They must
# print the same, which is left in OUTPUT.
run_beside_peer() {
  local control
  run peer link_for "$@" -o control
  run run_on ./control
  control=$OUTPUT
  run link_for "$@" -o app
  expect_output ''
  run run_on ./app
  expect_equal "$OUTPUT" "$control"
}
