# A program from upstream clang's `-fsycl` registers the same images as with clang-linker-wrapper, and they hold valid
# SPIR-V.
# REQUIRES: llvm22+

clang++ -fsycl -c "$FIXTURES/sycl/upstream.cpp"
clang++ -fsycl -DHELPER -c "$FIXTURES/sycl/upstream.cpp" -o helper.o
if ((V == 22)); then
  clang -c "$FIXTURES/sycl/runtime.c"
  link=(clang++ -fsycl)
  registered='image 1.3 model 8 format 0 for spirv64-unknown-unknown'
else
  clang++ -c -I"$LLVM/include" "$FIXTURES/sycl/container_runtime.cpp" -o runtime.o
  link=(clang++ -fsycl -nolibsycl -L"$LLVM/lib" "-lLLVM-$V" -fuse-ld=lld)
  registered='image kind 6 model 8 for spirv64-unknown-unknown'
fi
ar rc libhelper.a helper.o

"${link[@]}" upstream.o helper.o runtime.o -o control
# clang-linker-wrapper leaves temporary files, which `expect_error` would blame on offlink.
rm -f tmp/*
"${link[@]}" "$B" upstream.o libhelper.a runtime.o -o app

run ./control
records=$OUTPUT
run ./app
expect_output "$records"
expect_has "$registered" 'unregistered 1'
expect_equal "$(kernels_of app)" "$(kernels_of control)"

run offlink inspect app
expect_has 'sycl, linked spirv' 'kernel   launch_all(int' ::Triples

offlink extract app -o app.spv
spirv-val app.spv
# clang 22 keeps every function, and later versions only what the kernels call.
run spirv-dis app.spv
expect_count $((V == 22)) '"_Z8uncalledi" Export'

expect_error "${link[@]}" "$B" upstream.o runtime.o -o out
expect_has "undefined device symbol \`triple(int)\`" upstream.o
