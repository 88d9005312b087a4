# Each kind of finding for OpenMP names its origin. Following its advice removes it, and improves the kernel.
# REQUIRES: openmp-gpu
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/advice.sh
source "$SUPPORT/advice.sh"

expect_finding_goes globalized-variable globalized-variable.c globalized-variable.c:12
expect_falls .shared_bytes

expect_finding_goes generic-mode generic-mode.c generic-mode.c:
expect_change .mode generic spmd
