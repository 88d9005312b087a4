# Checks that a link through the cache gives what a cold link gives.

# A job is compiled under canonical names, in which a placeholder replaces each part that edits and moves change.
# Every placeholder starts with this text, and none may reach the user.
PLACEHOLDER=OfflinkN

# Links `app` for PLATFORM without the cache and with it, and checks that both links give the same bytes.
# Leaves the statistics and the verbose log of the cached link in OUTPUT.
relink() {
  local options=-Wl,--offlink-stats,--wrapper-verbose
  run link_for "$@" -o app "$options,--offlink-cache=off"
  mv app cold

  run link_for "$@" -o app "$options"
  cmp app cold
  expect_file_lacks app "$PLACEHOLDER"
  expect_lacks "$PLACEHOLDER"
  expect_count "$(cache_misses)" 'offlink: cache miss: '
}

# expect_file_lacks FILE TEXT: the file, which may be binary, does not have the text.
expect_file_lacks() {
  local status=0
  grep -qaF -e "$2" "$1" || status=$?
  ((status == 1)) || fail "\`$2\` is in $1, or that cannot be read"
}

# expect_misses_between LEAST MOST: the link whose statistics are in OUTPUT compiled that many jobs.
expect_misses_between() {
  local misses
  misses=$(cache_misses)
  (($1 <= misses && misses <= $2)) || fail "$misses cache misses, not $1 to $2:"$'\n'"$OUTPUT"
}

# compile_and_relink SOURCE COMPILE_FLAG... [-- LINK_OPTION...]: builds `app` with a slice for each kernel.
compile_and_relink() {
  local arguments=()
  while (($# > 0)) && [[ $1 != -- ]]; do
    arguments+=("$1")
    shift
  done
  compile_for -I"$FIXTURES/generated" "${arguments[@]}" -o k.o
  relink k.o -Wl,--offlink-slice=kernel "${@:2}"
}
