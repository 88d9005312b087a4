# Reductions and barriers are right in a team that has fewer threads than its block. There is no control:
# clang-linker-wrapper's link hangs on NVIDIA, and gives wrong sums on both GPUs.
# REQUIRES: openmp-gpu
# FOR-EACH: PLATFORM openmp-nvidia openmp-amd

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

# Kernels that share a slice share the runtime's reduction too, which takes five times as long to optimize.
case $PLATFORM in
  openmp-nvidia) slicing=auto ;;
  openmp-amd) slicing=kernel ;;
esac
compile_for "$FIXTURES"/programs/teams/*.cpp
expect_prints 'ok 61 checks' link_for ./*.o "-Wl,--offlink-slice=$slicing"

LIBOMPTARGET_INFO=16 run_on ./app &>launches
run awk '/constant_count/ && / mode/ { print; exit }' launches
expect_has 'Generic-SPMD mode'
