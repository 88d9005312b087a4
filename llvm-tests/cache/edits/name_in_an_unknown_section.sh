# If a canonical name reaches a section whose layout offlink does not know, the slice is compiled again under its
# original names. The backend writes `llvm.commandline` into such a section.

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

cat >k.ll <<'EOF'
define protected amdgpu_kernel void @k.intern.12() { ret void }

!llvm.commandline = !{!0}
!0 = !{!"k.intern.12"}
EOF

run offlink link k.ll --arch gfx90a -v -o image
expect_has "compiling under the original names: section \`.GCC.command.line\`"
expect_file_lacks image "$PLACEHOLDER"
expect_equal "$(kernels_of image)" 'gfx90a: k.intern.12'
