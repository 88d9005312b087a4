# For NVIDIA, the users of several shared variables are cut apart only if the order of those variables cannot change a kernel's
# total: all kernels reach the same variables, and none needs padding. Cut or not, each kernel gets the same shared memory.
# FOR-EACH: CASE same_reach padding other_reach

export PLATFORM=cuda
# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

cat >k.cpp <<'EOF'
template <class Element, int N> __device__ __attribute__((noinline)) long through(long x) {
  static __shared__ Element words[N];
  words[x % N] = x;
  words[(x + 1) % N] = 1;
  return words[x % N] + N;
}
#ifdef padding
using Small = char;
#else
using Small = int;
#endif
__device__ long (*table[])(long) = {through<Small, 3>, through<int, 100>, through<Small, 7>, through<int, 20>};

KERNEL first(long *cell) { *cell = table[*cell & 3](*cell); }
KERNEL second(long *cell) {
  *cell = table[*cell >> 1 & 3](*cell);
#ifdef other_reach
  *cell = through<int, 50>(*cell) - 50;
#endif
}
extern "C" int printf(const char *, ...);
int main() { printf("%ld %ld\n", launch(first, 5), launch(second, 6)); }
EOF
compile_for -D"$CASE" k.cpp

for size in "$FINEST" "$UNCUT"; do
  run link_for k.o -Wl,--wrapper-verbose,--offlink-piece-size="$size",--offlink-report=report.json -o app
  pieces=$(count_of 'cache miss: piece')
  echo "$pieces" >"pieces.$size"
  jq '.targets[0].kernels | sort_by(.symbol) | map(.shared_bytes)' report.json >"shared.$size"
  expect_app_prints '105 26'
done

diff "shared.$FINEST" "shared.$UNCUT"
# The four functions of the table are a piece each, or one together.
if [[ $CASE == same_reach ]]; then expect "$(<"pieces.$FINEST")" -ge 6; else expect "$(<"pieces.$FINEST")" -le 4; fi
