# offlink replaces the device runtime's barriers and shuffles only where a team may be smaller than its block.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

cat >k.cpp <<'EOF'
int sum_with(int n) {
  int sum = 0;
#pragma omp target teams distribute parallel for CLAUSE reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += i;
  return sum;
}
EOF

# Leaves the optimized IR in OUTPUT.
link_with_clause() {
  PLATFORM=openmp-nvidia compile_for "-DCLAUSE=$1" k.cpp
  run offlink link k.o --device-lib "$(device_runtime sm_80)" --arch sm_80 --emit ll -o -
  expect_has shfl.sync
}

for clause in '' 'thread_limit(n)' 'num_threads(100)'; do
  link_with_clause "$clause"
  expect_lacks __offlink_team
done

link_with_clause 'num_threads(n)'
expect_has __offlink_team
