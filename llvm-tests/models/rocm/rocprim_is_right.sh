# rocPRIM's reduce, scan and sort give the right results when offlink links them.
# REQUIRES: llvm21 || llvm23+

# shellcheck source=llvm-tests/models/support/rocm.sh
source "$SUPPORT/rocm.sh"

real_hipcc -fgpu-rdc -c "$FIXTURES/rocm/rocprim.hip"
expect_hipcc_prints 'ok 3 checks' -fgpu-rdc rocprim.o
