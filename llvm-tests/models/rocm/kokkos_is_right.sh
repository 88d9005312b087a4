# A Kokkos program for the HIP backend gives the right results when offlink links it.
# REQUIRES: llvm21

# shellcheck source=llvm-tests/models/support/rocm.sh
source "$SUPPORT/rocm.sh"

# Debian builds Kokkos with GCC's OpenMP, so its headers want -fopenmp and an omp.h. The root has none for this clang.
kokkos=$FIXTURES/rocm/kokkos
real_hipcc -std=c++20 -fgpu-rdc -fopenmp -idirafter "$(g++ -print-file-name=include)" -I"$kokkos/config" \
  -I/usr/include/kokkos -c "$kokkos"/*.hip

export OMP_PROC_BIND=false
expect_hipcc_prints 'ok 2 checks' -fgpu-rdc ./*.o -lkokkoscore -l:libgomp.so.1
