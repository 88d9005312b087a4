# `openmp-opt` crashes on a row of `nvvm.annotations` whose kernel has been erased.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.c <<'EOF'
void run(void) {
#pragma omp target parallel
  ;
}
EOF
clang -O1 -fopenmp -fopenmp-targets=nvptx64-nvidia-cuda -Xopenmp-target -march=sm_80 -nogpulib -nogpuinc \
  --offload-device-only -Xclang -disable-llvm-passes -S -emit-llvm k.c -o k.ll
opt -passes=openmp-opt-postlink -disable-output k.ll

# Erasing a symbol leaves null in its rows. This makes such a row the table's first.
{
  grep -v '^!nvvm.annotations' k.ll
  echo '!1000 = !{null, !"kernel", i32 1}'
  echo '!nvvm.annotations = !{!1000}'
  sed -n '/^!nvvm.annotations/p' k.ll
} >erased.ll
opt -disable-output erased.ll
fault_unless opt -passes=openmp-opt-postlink -disable-output -disable-symbolication erased.ll
