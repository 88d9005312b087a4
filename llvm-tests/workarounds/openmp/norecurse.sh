# Clang marks an outlined parallel region `norecurse`, although the region may enter itself again.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.c <<'EOF'
#pragma omp begin declare target
void descend(int depth) {
#pragma omp parallel
  if (depth)
    descend(depth - 1);
}
#pragma omp end declare target
EOF
clang -O1 -fopenmp -fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target -march=gfx90a -nogpulib -nogpuinc \
  --offload-device-only -Xclang -disable-llvm-passes -S -emit-llvm k.c -o k.ll
attributes=$(function_attributes k.ll descend_omp_outlined)
fault_if grep -q norecurse <<<"$attributes"
