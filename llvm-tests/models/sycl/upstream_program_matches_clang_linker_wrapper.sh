# A program from upstream clang's `-fsycl` registers the same images as with clang-linker-wrapper, and they hold valid
# SPIR-V.
# REQUIRES: llvm22+

clang++ -fsycl -c "$FIXTURES/sycl/upstream.cpp"
clang++ -fsycl -DHELPER -c "$FIXTURES/sycl/upstream.cpp" -o helper.o
clang -c "$FIXTURES/sycl/runtime.c"
ar rc libhelper.a helper.o

clang++ -fsycl upstream.o helper.o runtime.o -o control
# clang-linker-wrapper leaves temporary files, which `expect_error` would blame on offlink.
rm -f tmp/*
clang++ -fsycl "$B" upstream.o libhelper.a runtime.o -o app

run ./control
records=$OUTPUT
run ./app
expect_output "$records"
expect_has 'image 1.3 model 8 format 0 for spirv64-unknown-unknown' 'unregistered 1'
expect_equal "$(kernels_of app)" "$(kernels_of control)"

run offlink inspect app
expect_has 'sycl, linked spirv' 'kernel   launch_all(int' ::Triples

offlink extract app -o app.spv
spirv-val app.spv
run spirv-dis app.spv
expect_has '"_Z8uncalledi" Export'

expect_error clang++ -fsycl "$B" upstream.o runtime.o -o out
expect_has "undefined device symbol \`triple(int)\`" upstream.o
