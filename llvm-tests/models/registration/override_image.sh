# `--override-image` registers the given image in place of the one that the inputs would give.

cat >heavy.c <<'EOF'
#pragma omp declare target
double energy(double m, double v) { return 1; }
#pragma omp end declare target
EOF
ompcc "$FIXTURES"/example/*.c heavy.c

run offlink link main.o heavy.o --arch generic -o image
expect_output ''
run omplink main.o physics.o -Wl,--override-image=openmp=image -o app
expect_output ''

try ./app
expect_output 'energy 1000'
