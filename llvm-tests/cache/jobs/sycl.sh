# Another process compiles a saved SYCL job to the same bytes. The builds before LLVM 22 refuse SYCL.

# shellcheck source=llvm-tests/cache/support/jobs.sh
source "$SUPPORT/jobs.sh"

compiler=clang++-$((V < 22 ? 22 : V))
"$compiler" -fsycl -c "$FIXTURES/sycl/upstream.cpp"
"$compiler" -fsycl -DHELPER -c "$FIXTURES/sycl/upstream.cpp" -o helper.o

if ((V < 22)); then
  # This copy has no offlink-22 beside it to hand the link over to.
  cp "$OFFLINK" offlink-alone
  OFFLINK=./offlink-alone expect_error offlink link upstream.o helper.o --save-jobs jobs -o out
  expect_has 'SYCL needs'
else
  offlink link upstream.o helper.o --save-jobs jobs -o out
  expect_equal "$(run_saved_jobs)" 1
fi
