# The commands of docs/emulators.md build and run a program, in a shell that has only sourced scripts/environment.sh.
# REQUIRES: llvm19

# shellcheck source=llvm-tests/docs/support/code_blocks.sh
source "$SUPPORT/code_blocks.sh"

ln -s "$ROOT/scripts" "$ROOT/fixtures" .
unset HIP_DEVICE_LIB_PATH
run eval "$(code_block emulators.md 'Running a program' sh)"
expect_lacks 'GPU fault' 'error'
expect -x app
