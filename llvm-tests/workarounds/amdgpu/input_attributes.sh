# `openmp-opt` guards a callee's store with a test of the thread's ID, and leaves it `amdgpu-no-workitem-id-x`.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.c <<'EOF'
#pragma omp begin declare target
int calls;
__attribute__((noinline)) static void count(void) { calls++; }
#pragma omp end declare target
void run(void) {
#pragma omp target
  {
    count();
#pragma omp parallel
    ;
  }
}
EOF
clang -O1 -fopenmp -fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target -march=gfx90a -nogpulib -nogpuinc \
  --offload-device-only -Xclang -disable-llvm-passes -S -emit-llvm k.c -o k.ll
# The pass needs the bodies of the runtime's functions that it adds calls to.
cat >>k.ll <<'EOF'
define weak i32 @__kmpc_get_hardware_thread_id_in_block() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %id
}
define weak void @__kmpc_barrier_simple_spmd(ptr %location, i32 %thread) {
  call void @llvm.amdgcn.s.barrier()
  ret void
}
EOF
sed -E 's/^(define .*@count\(\)) /\1 "amdgpu-no-workitem-id-x" /' k.ll | amd_opt -passes=openmp-opt-postlink -o optimized.ll
run llvm-extract -S --func=count optimized.ll -o -
expect_has 'call i32 @__kmpc_get_hardware_thread_id_in_block()'
attributes=$(function_attributes optimized.ll count)
fault_if grep -q amdgpu-no-workitem-id-x <<<"$attributes"
