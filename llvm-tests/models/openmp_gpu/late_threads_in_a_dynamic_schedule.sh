# A loop with a dynamic schedule is right in a team that fills its block, even if thread 0 is far ahead of the others.
# There is no control: clang-linker-wrapper's link deadlocks on NVIDIA.
# REQUIRES: openmp-gpu
# FOR-EACH: PLATFORM openmp-nvidia openmp-amd

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

compile_for -I"$FIXTURES/programs" "$SUPPORT/late_threads.cpp"
expect_prints 'ok 2 checks' link_for late_threads.o
