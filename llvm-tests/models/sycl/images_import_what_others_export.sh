# With `-allow-device-image-dependencies`, an image imports a function that another image exports, and holds no copy.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

post_link "$KERNELS" "$EVERY_PROPERTY -split=kernel -allow-device-image-dependencies"

expect_property _Z6sharedi 'exported symbols: _Z6sharedi' 1
expect_property plain 'imported symbols: _Z6sharedi' 1
expect_property counts 'imported symbols' absent
expect_equal "$(query_image plain '.definitions | any(. == "_Z6sharedi")')" false
