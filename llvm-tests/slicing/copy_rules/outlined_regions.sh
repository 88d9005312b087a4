# Passing an outlined parallel region to OpenMP's runtime does not force kernels into one slice.

ompcc "$FIXTURES"/example/*.c
workload --files 1 --kernels 3
ompcc unit0.cpp helpers.cpp

run omplink ./*.o -Wl,--offlink-slice=kernel,--dry-run -o app
expect_count 4 ': kernel `'
expect_lacks together
