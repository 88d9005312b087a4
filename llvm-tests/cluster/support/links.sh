# Links one program, which has slices, pieces and remarks, in several ways, and compares the results.

# shellcheck source=llvm-tests/cluster/support/servers.sh
source "$SUPPORT/servers.sh"

# build_locally PLATFORM: compiles the program, and makes the link `local` that the others are compared with.
build_locally() {
  export PLATFORM=$1
  compile_for "$FIXTURES"/programs/kernels/*.cpp
  link_into local
}

# link_into NAME OPTION...
# Links with an empty local cache. The directory NAME gets the program `app`, the link's output `log`, and its
# `diagnostics` and `report` without what may differ between two correct links.
link_into() {
  local name=$1
  mkdir "$name"
  if ! OFFLINK_CACHE_DIR=$PWD/$name/cache link_for ./*.o -o "app.$name" -Wl,--pass-remarks-analysis=asm-printer \
    "-Wl,--offlink-piece-size=30,--offlink-stats,--offlink-report=$name/report.json" "${@:2}" &>"$name/log"; then
    cat "$name/log"
    return 1
  fi
  mv "app.$name" "$name/app"
  grep -v '^offlink: warning: \(the remote cache\|compiling here\)' "$name/log" |
    grep 'remark:\|warning:' >"$name/diagnostics"
  python3 -m json.tool "$name/report.json" | grep -v "seconds\|app.$name" >"$name/report"
}

# Takes the arguments of `link_into`, and links with the remote cache that STORE names.
link_with_remote_cache() {
  link_into "$1" "-Wl,--offlink-remote-cache=$STORE" "${@:2}"
}

# Checks that each named link gave the program, the diagnostics and the report of the link `local`.
expect_same_as_local() {
  local name file
  for name in "$@"; do
    for file in app diagnostics report; do
      cmp "local/$file" "$name/$file"
    done
  done
}

expect_program_is_right() {
  run run_on "$1/app"
  expect_output 'ok 18 checks'
}

# statistic NAME LABEL: prints a figure of a link's statistics, such as `cache misses`.
statistic() {
  OUTPUT=$(grep -F "$2:" "$1/log") number_after "$2:"
}

warnings_of() {
  sed -n '/^offlink: warning: /p' "$1/log"
}

expect_no_warning() {
  expect_equal "$(warnings_of "$1")" ''
}

# expect_one_warning NAME TEXT...
expect_one_warning() {
  run warnings_of "$1"
  expect_count 1 'offlink: warning: '
  expect_has "${@:2}"
}

# Checks that the link `cold` filled the remote cache, and that the link `warm` found every job there.
expect_filled_and_hit() {
  expect "$(statistic cold 'cache misses')" -gt 10
  expect "$(statistic warm 'remote hits')" -gt 10
  expect_equal "$(statistic warm 'cache hits')" $(($(statistic cold 'cache hits') + $(statistic cold 'cache misses')))
  expect_equal "$(statistic warm 'cache misses')" 0
  expect_no_warning cold
  expect_no_warning warm
}

# expect_compiled_here NUMBER NAME: other machines compiled all but that many of the link's jobs.
expect_compiled_here() {
  expect_equal $(($(statistic "$2" 'cache misses') - $(statistic "$2" distributed))) "$1"
}

expect_no_temporary_files() {
  expect_equal "$(ls -A tmp)" ''
  expect_equal "$(find . -name '.offlink-*')" ''
}
