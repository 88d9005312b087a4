# A dynamic alloca above other frames lies within the kernel's stack. With clang-linker-wrapper this kernel faults,
# since LLVM multiplies the address by the size of the wave.

# shellcheck source=llvm-tests/codegen/support/stack.sh
source "$SUPPORT/stack.sh"

compile_work <<'EOF'
#include "grow.h"
NOINLINE long work(long x) { FRAME; return grow(x) + words[499]; }
EOF
expect_work_runs_right -Xoffload-linker -plugin-opt=-amdgpu-assume-dynamic-stack-object-size=8192
