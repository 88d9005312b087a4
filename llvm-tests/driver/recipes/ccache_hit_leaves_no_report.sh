# Where the device link is part of the compile, a hit in ccache skips offlink, and so writes no report. This test shows
# what the manual says of ccache's hash.

export CCACHE_DIR=$PWD/ccache
OFFLINK_FLAGS+=' --offlink-report=report.json'
echo 'KERNEL k(int *p) { *p = 1; }' >k.hip
compile=(ccache clang -x hip -O2 -nogpuinc -nogpulib -foffload-lto -include "$FIXTURES/runtime/gpu.h"
  --offload-arch=gfx90a -c k.hip -o k.o)

# expect_report yes|no COMMAND...
expect_report() {
  rm -f report.json k.o
  run "${@:2}"
  expect -s k.o
  if [[ $1 == yes ]]; then expect -s report.json; else expect ! -e report.json; fi
}

# ccache hashes -B and COMPILER_PATH, so an object that was compiled without offlink is no hit.
expect_report no "${compile[@]}"
expect_report yes "${compile[@]}" "$B"
expect_report yes offlink run -- "${compile[@]}"
expect_report no offlink run -- "${compile[@]}"
expect_has 'took no link' ccache

# It does not hash OFFLINK_FLAGS, but it does hash the options on the command line.
OFFLINK_FLAGS+=' --offlink-slice=none'
expect_report no "${compile[@]}" "$B"
expect_report yes "${compile[@]}" "$B" -Xoffload-linker --no-undefined
CCACHE_RECACHE=1 expect_report yes "${compile[@]}" "$B"

# A file in CCACHE_EXTRAFILES, such as the offlink program, becomes part of the hash.
echo old >version
CCACHE_EXTRAFILES=version expect_report yes "${compile[@]}" "$B"
CCACHE_EXTRAFILES=version expect_report no "${compile[@]}" "$B"
echo new >version
CCACHE_EXTRAFILES=version expect_report yes "${compile[@]}" "$B"
