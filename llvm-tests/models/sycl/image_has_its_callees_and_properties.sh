# An image holds the definitions that its kernel reaches, and its properties tell the runtime what the kernel requires.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

post_link "$KERNELS" \
  "$EVERY_PROPERTY -split=kernel -emit-only-kernels-as-entry-points -emit-program-metadata -emit-kernel-names"

while read -r kernel definition is_held; do
  expect_equal "$kernel $definition $(query_image "$kernel" ".definitions | any(. == \"$definition\")")" \
    "$kernel $definition $is_held"
done <<'EOF'
plain     _Z6helperi   true
asserts   _Z6helperi   true
counts    _Z6helperi   false
indirect  pointed_at   true
sized     unused       true
counts    file_static  true
sized     file_static  false
EOF

expect_property plain 'kernel param opt: plain' '9 bits [509]'
expect_property plain 'kernel names: plain' 1
expect_property plain 'device globals: scoped' '64 bits [12, 1]'
expect_property plain 'device globals: unused' '64 bits [8, 0]'
expect_property plain 'device requirements: aspects' '0 bits []'
expect_property plain 'assert used' absent
expect_property counts 'kernel param opt: counts' absent
expect_property counts 'device requirements: fixed_target' absent
expect_property sub_groups 'device requirements: fixed_target' '32 bits [1]'
expect_property counts 'device globals: a____file_static' '64 bits [4, 0]'
expect_property doubles 'device requirements: aspects' '64 bits [5, 6]'
expect_property doubles 'devicelib req mask: DeviceLibReqMask' 4
expect_property sized 'device requirements: reqd_work_group_size_uint64_t' '192 bits [16, 0, 1, 0, 1, 0]'
expect_property sized 'program metadata: sized@reqd_work_group_size' '96 bits [16, 1, 1]'
expect_property sized_otherwise 'device requirements: work_group_num_dim' 2
expect_property bounded 'program metadata: bounded@max_linear_work_group_size' 512
expect_property sub_groups 'device requirements: reqd_sub_group_size' 16
expect_property asserts 'assert used: asserts' 1
expect_property unoptimized 'misc properties: optLevel' 0
expect_property large_registers 'misc properties: sycl-grf-size' 256
expect_property static_local 'implicit local arg: static_local' 4294967295
