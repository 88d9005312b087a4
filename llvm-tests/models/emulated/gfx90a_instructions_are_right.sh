# The emulated gfx90a gives the results that the host computes for the instructions of libraries such as rocPRIM, RCCL,
# AMReX and ggml: DPP, half precision, transcendentals, atomics, matrices, and waves that wait for one another.
# FOR-EACH: PLATFORM hip

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

compile_for -std=c++20 "$FIXTURES"/gfx90a/*.cpp
expect_both_print 'ok 126 checks' link_for ./*.o
