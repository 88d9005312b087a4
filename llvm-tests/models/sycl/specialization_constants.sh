# Specialization constants are lowered to SPIR-V's own, to loads from a buffer, or to their default values in an extra
# image. The properties describe their layout.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

# expect_image_property INDEX KEY VALUE
expect_image_property() {
  run jq -r --arg key "$2" ".images[$1].properties[\$key] // \"absent\"" table.json
  expect_output "$3"
}

post_link "$CONSTANTS" "$EVERY_PROPERTY -spec-const=native -split=kernel -generate-device-image-default-spec-consts"
jq -r '.images[].symbols' table.json >symbols
expect_equal "$(grep -cx scalars symbols)" 2
expect_equal "$(grep -cx composites symbols)" 2
expect_equal "$(grep -cx reads_none symbols)" 1

# The first two images are those of `composites`: the one with default values, and the original.
expect_image_property 0 'misc properties: specConstsReplacedWithDefault' 1
expect_image_property 0 'specialization constants' absent
expect_image_property 1 'specialization constants: factor' '96 bits [0, 0, 4]'
expect_image_property 1 'specialization constants: nested' \
  '960 bits [1, 0, 1, 2, 4, 4, 3, 8, 1, -1, 9, 3, 4, 12, 4, 5, 16, 1, -1, 17, 3, 6, 24, 8, 7, 32, 2, -1, 34, 6]'

post_link "$CONSTANTS" "$EVERY_PROPERTY -spec-const=emulation"
expect_image_property 0 'specialization constants: flag' '192 bits [0, 0, 1, -1, 1, 3]'
expect_image_property 0 'specialization constants default values: all' \
  '768 bits [1, -7, 0, 1074003968, 1, 2, 3, 4, 5, 0, 0, 1075314688, 7, 0, 8, 0, 0, 0, 1091567616, 1092616192, 0, 0, 0, 0]'

# Leaves the IR of all images in OUTPUT.
lower_with() {
  rm t_*
  offlink link "$CONSTANTS" --emit sycl-table --post-link-options="-S $1" -o t.table
  run cat t_*.ll
  expect_lacks 2020SpecConstantValue
}

lower_with '-spec-const=native -generate-device-image-default-spec-consts'
expect_has '@_Z20__spirv_SpecConstantii(i32 1, i32 -7)' '@_Z29__spirv_SpecConstantCompositeff_RDv2_f(' 'store i32 -7'

lower_with -spec-const=emulation
expect_has 'getelementptr i8, ptr addrspace(4) %buffer, i32 16' 'load %struct.Nested'
