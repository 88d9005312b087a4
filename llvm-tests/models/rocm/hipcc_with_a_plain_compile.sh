# Without -fgpu-rdc, hipcc -foffload-lto gives each compile's device link to offlink, and the program is right.
# REQUIRES: llvm21 || llvm23+

# shellcheck source=llvm-tests/models/support/rocm.sh
source "$SUPPORT/rocm.sh"

expect_hipcc_prints $'32 odd lanes\nok 5 checks' -foffload-lto "$FIXTURES/rocm/headers/main.hip"
