# The CUDA commands of docs/getting-started.md build a program that runs, and print the finding that the page shows.
# REQUIRES: llvm19

# shellcheck source=llvm-tests/docs/support/code_blocks.sh
source "$SUPPORT/code_blocks.sh"

cp "$ROOT"/docs/examples/histogram/* .
run eval "$(code_block getting-started.md 'Or build it with CUDA' sh)"
expect_has "$(code_block getting-started.md 'Read the report' '' | grep -A3 '^Large array')"
expect -s kernels.html

run "$OFFLINK_EMULATOR/on-sm_80" ./app
expect_output "$(code_block getting-started.md 'Run it' console | tail -n 1)"
