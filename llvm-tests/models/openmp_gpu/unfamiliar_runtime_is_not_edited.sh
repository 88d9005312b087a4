# The fix for a team that is smaller than its block edits the runtime's functions for dynamic schedules only if they
# look as it expects. It adds nothing at all if the runtime lacks a function that the added code would call.
# REQUIRES: openmp-gpu

cat >k.cpp <<'EOF'
void fill(int *cells, int n) {
#pragma omp target parallel for num_threads(n) schedule(dynamic) map(cells[:n])
  for (int i = 0; i < n; i++) cells[i] = i;
#pragma omp target parallel num_threads(n)
  {
#pragma omp barrier
  }
}
EOF
PLATFORM=openmp-nvidia compile_for k.cpp
llvm-dis "$(device_runtime_bitcode sm_80)" -o runtime.ll

# Links with the runtime as the sed script changes it, and leaves the unoptimized IR in OUTPUT.
link_with_runtime() {
  sed "$1" runtime.ll | llvm-as -o changed.bc
  run offlink link k.o --device-lib changed.bc --arch sm_80 -O0 --emit ll -o -
}

link_with_runtime ''
expect_has '@__offlink_partial_team(' '@__offlink_partial_outer_team(' '@__offlink_wait_if_partial('

link_with_runtime s/ThreadDST/OtherName/g
expect_has '@__offlink_partial_team('
expect_lacks '@__offlink_partial_outer_team(' '@__offlink_wait_if_partial('

link_with_runtime 's/@omp_get_team_size\b/@other_name/g'
expect_has @__kmpc_dispatch_init_4
expect_lacks __offlink_partial
