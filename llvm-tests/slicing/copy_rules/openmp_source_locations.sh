# OpenMP's unnamed source-location constants are copyable, so none gets a symbol through which slices would share it.

workload --files 1 --kernels 3
ompcc ./*.cpp
omplink ./*.o -Wl,--offlink-slice=kernel -o app
offlink extract app -o app.so

run llvm-nm app.so
expect_has __omp_offloading_
expect_lacks anon_
