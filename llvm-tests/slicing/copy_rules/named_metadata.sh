# A slice's named metadata has no entry, not even a null one, for the kernels of other slices.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.ll <<'EOF'
define ptx_kernel void @a() { ret void }
define ptx_kernel void @b() { ret void }

!modes = !{!0, !1}
!0 = !{ptr @a, i32 31}
!1 = !{ptr @b, i32 32}
EOF

save_slices preopt.bc k.ll --arch sm_80
expect_slices_with 1 '!{ptr @a, i32 31}'
expect_slices_with 1 '!{ptr @b, i32 32}'
expect_slices_with 0 '!{null'
