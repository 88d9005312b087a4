# The benchmark's workload computes the right answers in every slicing mode.

workload --files 3 --kernels 5
ompcc ./*.cpp

for mode in auto kernel none; do
  run omplink ./*.o -Wl,--offlink-slice="$mode" -o app
  expect_output ''
  run ./app
  expect_output 'ok 15 kernels'
done
