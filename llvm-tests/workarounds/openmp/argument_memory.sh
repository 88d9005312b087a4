# `openmp-opt` puts a global in the place of a function's argument, and leaves the function `memory(argmem)`. The
# optimizer then deletes the call, and with it the store to the global.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
@total = global i32 0

define internal void @add(ptr %sum, i32 %step) noinline nounwind willreturn nosync memory(argmem: readwrite) {
  %old = load i32, ptr %sum
  %new = add i32 %old, %step
  store i32 %new, ptr %sum
  ret void
}
define amdgpu_kernel void @kernel(i32 %step) "kernel" {
  call void @add(ptr @total, i32 %step)
  ret void
}
!llvm.module.flags = !{!0, !1}
!0 = !{i32 7, !"openmp", i32 51}
!1 = !{i32 7, !"openmp-device", i32 51}
EOF
run amd_opt -passes='lto<O2>' -openmp-opt-disable k.ll
expect_has 'store i32'
run amd_opt -passes='lto<O2>' k.ll
fault_unless grep -q 'store i32' <<<"$OUTPUT"
