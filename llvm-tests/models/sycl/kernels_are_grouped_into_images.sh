# `-split=source` groups kernels by source file, aspects and required sizes. `-split=kernel` gives each entry point an
# image, and without `-split` there is one image.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

# Leaves the symbols of each image in a line of OUTPUT.
split_with() {
  post_link "$KERNELS" "$EVERY_PROPERTY $1"
  run jq -r '.images[].symbols' table.json
}

for options in -split=source '-split=kernel -split=auto'; do
  split_with "$options -emit-only-kernels-as-entry-points"
  expect_output \
    'asserts imports indirect static_local dynamic_local' \
    'doubles doubles_too' \
    large_registers \
    'plain counts bounded' \
    sized \
    sized_otherwise \
    sub_groups \
    unoptimized
done

split_with '-split=kernel -emit-only-kernels-as-entry-points'
expect_equal "$(jq '.images | length' table.json)" 15

split_with -split=kernel
expect_equal "$(jq '.images | length' table.json)" 18

split_with ''
expect_equal "$(jq '.images | length' table.json)" 1
grep -q '^_Z6sharedi _Z8uncalledv __assert_fail plain ' <<<"$OUTPUT"
