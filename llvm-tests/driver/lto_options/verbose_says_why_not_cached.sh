# Verbose output says why a module with assembly, and a final link with extra linker options, are not cached.

# shellcheck source=llvm-tests/driver/support/lto_options.sh
source "$SUPPORT/lto_options.sh"

cat >amd.ll <<'EOF'
module asm ".set seven, 7"
define amdgpu_kernel void @k() { ret void }
EOF
run link_amd -v -o image
expect_has 'offlink: not cached: ' 'since its assembly'

compile_one_kernel
run link_with_option --build-id
expect_has 'offlink: not cached: the link of ' 'files that its options name'
