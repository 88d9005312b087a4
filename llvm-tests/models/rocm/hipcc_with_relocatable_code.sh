# hipcc -fgpu-rdc links through offlink, and a program that uses HIP's real headers and device libraries is right.
# REQUIRES: llvm21 || llvm23+

# shellcheck source=llvm-tests/models/support/rocm.sh
source "$SUPPORT/rocm.sh"

real_hipcc -fgpu-rdc -c "$FIXTURES"/rocm/headers/*.hip
expect_hipcc_prints $'32 odd lanes\nok 5 checks' -fgpu-rdc ./*.o
