# A generic-mode kernel that calls into another file is still converted to SPMD mode, and the remark says where.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

cat >a.cpp <<'EOF'
void helper(), show();
int main(int n, char **) {
#pragma omp target teams
  {
    int x = n;
#pragma omp parallel firstprivate(x)
    (void)x;
    helper();
  }
  show();
}
EOF
cat >b.cpp <<'EOF'
#pragma omp declare target
int g;
void helper() {
#pragma omp parallel
  g = 1;
}
#pragma omp end declare target

void show() {
#pragma omp target update from(g)
  __builtin_printf("%d\n", g);
}
EOF
export PLATFORM=openmp-nvidia ARCH=sm_80
openmp_clang -Rpass=openmp-opt -c a.cpp b.cpp

run openmp_clang -Rpass=openmp-opt a.o b.o -o app
expect_has 'a.cpp:3:1: remark: Transformed generic-mode kernel to SPMD-mode'
expect_both_print 1 openmp_clang -Rpass=openmp-opt a.o b.o
