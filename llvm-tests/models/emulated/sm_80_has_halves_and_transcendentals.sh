# The emulated sm_80 gives the host's answers for 16-bit arithmetic, for conversions and for transcendental functions.

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

export PLATFORM=cuda
compile_for "$FIXTURES/programs/sm_80_math.cpp"
expect_both_print 'ok 50 operations' link_for sm_80_math.o
