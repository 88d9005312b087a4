# Without -fgpu-rdc, each compile runs one device link for each GPU, and each of those writes a report of its own.
# offlink compiles the kernels itself only if it gets bitcode.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"
mkdir one two
write_two_kernels >one/k.cpp
write_two_kernels >two/k.cpp

# check SLICED_KERNELS COMPILE_FLAG...
check() {
  local directory
  rm -rf reports
  for directory in one one/../two; do
    OFFLINK_FLAGS+=' --offlink-report=reports/{output}.json' \
      old_compile "$B" "${@:2}" --offload-arch=gfx1030 "$directory/k.cpp" -o k.o
  done

  find reports -type f >written
  LC_ALL=C run sort written
  expect_output reports/one/__/two/k.cpp-{gfx1030,gfx90a}.json reports/one/k.cpp-{gfx1030,gfx90a}.json
  expect_equal "$(sliced_kernels reports/one/__/two/k.cpp-gfx90a.json)" "$1"

  old_link k.o -o app
  run run_on ./app
  expect_output 70
}

check ''
check 'add multiply' -foffload-lto
