# Another process compiles a saved SYCL job to the same bytes. The build for LLVM 19 refuses SYCL.

# shellcheck source=llvm-tests/cache/support/jobs.sh
source "$SUPPORT/jobs.sh"

clang++-22 -fsycl -c "$FIXTURES/sycl/upstream.cpp"
clang++-22 -fsycl -DHELPER -c "$FIXTURES/sycl/upstream.cpp" -o helper.o

if ((V == 19)); then
  # This copy has no offlink-22 beside it to hand the link over to.
  cp "$OFFLINK" offlink-alone
  OFFLINK=./offlink-alone expect_error offlink link upstream.o helper.o --save-jobs jobs -o out
  expect_has 'SYCL needs'
else
  offlink link upstream.o helper.o --save-jobs jobs -o out
  expect_equal "$(run_saved_jobs)" 1
fi
