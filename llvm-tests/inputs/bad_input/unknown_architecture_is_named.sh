# An unknown architecture, in an input or on the command line, is an error that names it.

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"

make_bad_object k.bc nvptx64-nvidia-cuda sm_999 cuda
expect_error gpulink bad.o -o out
expect_has "bad.o: unknown architecture \`sm_999\`"

expect_error offlink link k.bc --arch sm_999 -o out
expect_has "unknown architecture \`sm_999\`"
