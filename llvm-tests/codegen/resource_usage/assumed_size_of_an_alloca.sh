# The size that the user tells LLVM to assume for a callee's dynamic alloca is added to the kernel's stack.

# shellcheck source=llvm-tests/codegen/support/stack.sh
source "$SUPPORT/stack.sh"

compile_work <<'EOF'
#include "grow.h"
NOINLINE long work(long x) { return grow(x) * 3; }
EOF
expect_work_runs_right -Xoffload-linker -plugin-opt=-amdgpu-assume-dynamic-stack-object-size=8192
