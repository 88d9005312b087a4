# With each split of upstream clang, the same kernels share an image as with clang-linker-wrapper.
# REQUIRES: llvm23+

sed 's/launch_all/launch_more/' "$FIXTURES/sycl/upstream.cpp" >more.cpp
clang++ -fsycl -c "$FIXTURES/sycl/upstream.cpp" more.cpp
clang++ -fsycl -DHELPER -c "$FIXTURES/sycl/upstream.cpp" -o helper.o
clang++ -c -I"$LLVM/include" "$FIXTURES/sycl/container_runtime.cpp"

# expect_images COUNT FLAG...
expect_images() {
  local records link=(clang++ -fsycl -nolibsycl "${@:2}" ./*.o -L"$LLVM/lib" "-lLLVM-$V" -fuse-ld=lld)
  "${link[@]}" -o control
  run "${link[@]}" "$B" -o app
  expect_output ''

  run ./control
  records=$OUTPUT
  run ./app
  expect_output "$records"
  expect_count "$1" 'image kind'
}

expect_images 2
expect_images 2 -fsycl-device-image-split=translation_unit
expect_images 4 -fsycl-device-image-split=kernel
expect_images 1 -fsycl-device-image-split=link_unit
