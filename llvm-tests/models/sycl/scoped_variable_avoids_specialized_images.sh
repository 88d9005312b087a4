# A `device_image_scope` variable is in exactly one image, and that image has no specialization constants.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl_scoped.sh
source "$SUPPORT/sycl_scoped.sh"

compile_with_scoped_variable <<EOF
$WRITES_SCOPED
@pointer = addrspace(1) constant ptr addrspace(1) @scoped
EOF
for option in '' -Wl,--offlink-slice=none -Wl,--offlink-slice=kernel "$WITH_DEFAULT_IMAGES"; do
  link_and_find_scoped_image ${option:+"$option"}
  expect_has 'model 8 writes'
  expect_lacks 'specialization constants'
done

# A variable that only the host uses is in one image too.
compile_with_scoped_variable </dev/null
link_and_find_scoped_image "$WITH_DEFAULT_IMAGES"
