# LLVM options and pass pipelines take effect through the compiler driver. A mistyped option is an error that names it.

ompcc "$FIXTURES"/example/*.c

run omplink main.o physics.o -Rpass=inline -o app
expect_has "'energy' inlined"

for option in -mllvm,-inline-threshold=-100000 --offload-opt=-inline-threshold=-100000 --offlink-passes=globaldce; do
  run omplink main.o physics.o -Rpass=inline -Wl,"$option" -o app
  expect_lacks "'energy' inlined"
done

expect_error omplink main.o physics.o -Wl,--offload-opt=-no-such-option -o out
expect_has no-such-option

expect_error omplink main.o physics.o -Wl,--offlink-passes=no-such-pass -o out
expect_has no-such-pass

expect_error wrap --offlink-slice=fine
expect_has --offlink-slice=fine 'auto, kernel, none'

expect_error wrap --offlink-slize=none
expect_has 'unknown option --offlink-slize'
