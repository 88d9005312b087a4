# Unoptimized code with debug information is cached correctly, and never has to be compiled a second time because its
# original names could not be restored.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

cp "$SUPPORT/two_kernels.cpp" k.cpp
for debug_flag in -g -gline-tables-only; do
  compile_and_relink k.cpp -O0 "$debug_flag"
  expect_lacks 'compiling under the original names'
done
