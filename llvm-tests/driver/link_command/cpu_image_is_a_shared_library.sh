# The image for the CPU target is a shared library that exports its kernels.

ompcc "$FIXTURES"/example/*.c
offlink link ./*.o --arch generic -o image

run nm -D --defined-only image
expect_has 'W __omp_offloading_'
