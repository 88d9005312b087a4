# Linker scripts that each name the next one twice are refused, and not expanded a billion times.

# shellcheck source=llvm-tests/inputs/support/limits.sh
source "$SUPPORT/limits.sh"

for i in {0..29}; do
  echo "INPUT(s$((i + 1)) s$((i + 1)))" >"s$i"
done
echo 'INPUT()' >s30

expect_error capped wrap s0 -o out
expect_has 'linker scripts'
