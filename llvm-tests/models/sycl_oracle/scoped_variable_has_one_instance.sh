# On Intel's runtime, a `device_image_scope` variable has one instance in a program with specialization constants. A
# kernel that reads both is an error.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

compile_with() {
  icpx -std=c++20 "$@" -c "$FIXTURES/sycl/scoped.cpp"
}

compile_with
for option in '' -Wl,--offlink-slice=none -fsycl-allow-device-image-dependencies "$WITH_DEFAULT_IMAGES"; do
  expect_checks_pass 3 ${option:+"$option"} scoped.o
done

compile_with -DCONSTANT_TABLE
expect_checks_pass 1 scoped.o

compile_with -DREADS_BOTH
expect_error icpx "$B" scoped.o -o out
expect_has "scoped.o: \`total\`" 'drop device_image_scope'
