# A compile through offlink gives each kernel the arguments, registers, stack and LDS that it has without offlink, and
# the program gives the right results.
# REQUIRES: llvm23+
# FOR-EACH: FLAG -O0 -O1 -O2 -O3 -Os -g

# shellcheck source=llvm-tests/driver/support/plain_hip.sh
source "$SUPPORT/plain_hip.sh"

"$ROOT/scripts/make-shape" . one-file --size 24 --model hip
# The files start with the same declarations, so of all but the first only the text after those is taken.
{
  cat library.hip
  sed -s '1,/^int differs/d' unit0.hip main.hip
} >all.cpp
expect_same_kernels all.cpp -O2 "$FLAG"
expect_equal "$(grep -c '\.vgpr_count' ours.txt)" 24

plain_link ours.o -o app
run run_on ./app
expect_output 'ok 24 kernels'
