# The SPIR-V of a program from upstream clang's `-fsycl` runs on Intel's OpenCL runtime for CPUs.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

build_and_run() {
  clang++ -fsycl -c "$FIXTURES/sycl/upstream.cpp"
  clang++ -fsycl -DHELPER -c "$FIXTURES/sycl/upstream.cpp" -o helper.o
  clang -DOPENCL -idirafter "$DPCPP_PATH/include" -c "$FIXTURES/sycl/runtime.c"
  clang++ -fsycl "$B" ./*.o -L"$DPCPP_PATH/lib" -l:libOpenCL.so.1 -o app
  ./app
}

run with_dpcpp_libraries build_and_run
expect_has 'Triples makes 7 into 21' 'Adds makes 7 into 9'
expect_lacks warning
