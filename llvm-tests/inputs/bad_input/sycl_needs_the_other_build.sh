# The build for LLVM 19 refuses SYCL, and says which build links it.
# REQUIRES: llvm19

clang++-22 -fsycl -c "$FIXTURES/sycl/upstream.cpp"
expect_error clang++-22 -fsycl "$B" upstream.o -o out
expect_has 'upstream.o: ' "SYCL needs offlink's llvm22 build"

expect_error offlink link "$FIXTURES/sycl/kernels.ll" --emit sycl-table -o out
expect_has 'kernels.ll: ' "SYCL needs offlink's llvm22 build"
