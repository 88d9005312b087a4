# A crash leaves no temporary file, even if another thread is creating the temporary directory at that moment.
# Many links at once make that more likely. The result must be the same however the threads interleave.

cp "$SUPPORT/only_whole.ll" k.ll

for _ in {1..10}; do
  for _ in {1..8}; do
    { offlink link k.ll --arch sm_80 --slice kernel --cache off -o out 2>>log || true; } &
  done
  wait
done

expect_equal "$(ls -A tmp)" ''
run cat log
expect_count 80 'offlink: error'
