# Runs the programs of fixtures/slicing. Each is compiled twice, as PART 1 and PART 2, and its first line says what it prints.

# check_fixture NAME: on PLATFORM, the program prints the right answer, both optimized and built for debugging.
check_fixture() {
  check_fixture_build "$1" debug
  check_fixture_build "$1" optimized
}

# check_fixture_build NAME debug|optimized [without-control]
# The control is the same program as clang-linker-wrapper links it.
check_fixture_build() {
  local source=$FIXTURES/slicing/$1.cpp build=$2 control=${3:-with-control}
  local compile_options link_options=() modes=(kernel) part mode
  echo "checking the $build build"

  # A debug build comes as close to `-O0 -g` as clang-linker-wrapper can link.
  case $build/$PLATFORM in
    optimized/*) compile_options=(-O2) ;;
    debug/cpu | debug/hip) compile_options=(-O0 -g) link_options=(-O0 -g) ;;
    debug/cuda) compile_options=(-O0 -g) link_options=(-O0 -g -Xoffload-linker -g) ;;
    # OpenMP's device runtime does not link unoptimized, and ptxas takes no DWARF with optimized code.
    debug/openmp-amd) compile_options=(-O0 -g) ;;
    debug/openmp-nvidia) compile_options=(-O1 -g) ;;
  esac
  for part in 1 2; do
    compile_for "${compile_options[@]}" -DPART="$part" "$source" -o "$part.o"
  done

  if [[ $control == with-control ]]; then
    run peer link_for "${link_options[@]}" 1.o 2.o -o control
    expect_fixture_answer "$source" ./control
  fi

  # Only the CPU is quick enough for every mode.
  if [[ $PLATFORM == cpu ]]; then
    modes=(auto kernel none)
  fi
  for mode in "${modes[@]}"; do
    run link_for "${link_options[@]}" 1.o 2.o -Wl,--offlink-slice="$mode" -o "$mode"
    expect_output ''
    expect_fixture_answer "$source" "./$mode"
  done
}

# expect_fixture_answer SOURCE PROGRAM
expect_fixture_answer() {
  local expected
  expected=$(sed -n '1s|^// expect: ||p' "$1")
  expect -n "$expected"

  echo "running $2"
  run run_on "$2"
  expect_equal "${OUTPUT% }" "$expected"
}
