# A target machine that has compiled one module crashes on the next.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

skip_without_spirv

cat >k.ll <<'EOF'
@counter = addrspace(1) global i32 7

define spir_kernel void @kernel(i32 %step) {
  %old = load i32, ptr addrspace(1) @counter
  %new = add i32 %old, %step
  store i32 %new, ptr addrspace(1) @counter
  ret void
}
EOF
# glibc overwrites what is freed, so that a later use of it crashes.
export GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165
steps=()
for _ in {1..100}; do steps+=(discard k.ll); done
one_process spirv64-unknown-unknown "${steps[@]}"

# The use after free goes unnoticed in a few processes of a hundred, so one clean run does not show that LLVM is fixed.
reuse_always_works() {
  for _ in {1..20}; do
    one_process spirv64-unknown-unknown keep-machine "${steps[@]}" || return 1
  done
}
fault_unless reuse_always_works
