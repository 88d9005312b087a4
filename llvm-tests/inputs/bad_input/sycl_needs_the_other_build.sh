# The build for LLVM 19 refuses SYCL, and says which build links it.
# REQUIRES: llvm19

# This copy has no build for LLVM 22 beside it to hand the link to.
mkdir bin
cp "$OFFLINK" bin/offlink

clang++-22 -fsycl -c "$FIXTURES/sycl/upstream.cpp"
expect_error clang++-22 -fsycl -B"$(bin/offlink prefix)" upstream.o -o out
expect_has 'upstream.o: ' "SYCL needs offlink's llvm22 build"

expect_error bin/offlink link "$FIXTURES/sycl/kernels.ll" --emit sycl-table -o out
expect_has 'kernels.ll: ' "SYCL needs offlink's llvm22 build"
