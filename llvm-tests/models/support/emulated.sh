# Builds the programs that check themselves, or the emulator, on PLATFORM.

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

# check_program PEER_LINK_FUNCTION FLAG...
# Checks the answers of PLATFORM's program in fixtures/programs, as each linker links it with those flags.
check_program() {
  local directory=openmp expected='ok 15 checks' flags=("${@:2}")
  if [[ $PLATFORM == hip || $PLATFORM == cuda ]]; then
    directory=kernels expected='ok 18 checks'
  fi

  compile_for "${flags[@]}" "$FIXTURES/programs/$directory"/*.cpp
  expect_prints "$expected" "$1" ./*.o
  expect_prints "$expected" link_for "${flags[@]}" ./*.o
  expect_prints "$expected" link_for "${flags[@]}" -Wl,--offlink-slice=kernel ./*.o
}

# check_lds_program FILE TEXT
# Checks that a program of fixtures/programs/lds, with the objects in this directory, prints the text however it is
# sliced. Its kernel `plain` must get no LDS. There is no control: clang-linker-wrapper's link is wrong for the
# constructor, and with LLVM 19 for the pointers too.
check_lds_program() {
  local level slicing
  for level in -O2 -O0; do
    compile_for "$level" "$FIXTURES/programs/lds/$1" -o k.o
    for slicing in slice=auto slice=kernel slice=none piece-size=1; do
      run link_for "$level" ./*.o "-Wl,--offlink-$slicing,--offlink-report=r.json" -o app
      expect_output ''
      run run_on ./app
      expect_output "$2"
      run jq '.targets[0].kernels[] | select(.symbol == "plain") | .shared_bytes' r.json
      expect_output 0
    done
  done
}
