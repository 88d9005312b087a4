# A slice whose shards meet something that needs one module is optimized as one, and gives the bytes of a link without shards.
# FOR-EACH: PLATFORM hip cuda
# FOR-EACH: CASE variadic callback devirtualized mismatched_type

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"

cat >callee.cpp <<'EOF'
#define APART __attribute__((noinline))
__device__ APART long variadic(long first, ...) { return first * first; }
__device__ APART long apply(long (*function)(long), long x) { return function(x) + function(x + 1); }
// Another file declares the parameter as an integer of the same width, since ptxas refuses another width.
DEVICE APART long mistyped(long *x) { return x[1] * 3; }
#define TEN(statement) statement statement statement statement statement statement statement statement statement statement
__device__ long large(long x) {
  TEN(TEN(x = x * x + 1; x ^= x >> 7; x = x * x + 3; x ^= x >> 9;))
  return x;
}
__device__ long (*chosen())(long) { return large; }
EOF
case $CASE in
  variadic) call='variadic(*cell, 1)' obstacle='a variadic function' ;;
  callback) call='apply(square, *cell)' obstacle='a function that the optimizer would specialize' ;;
  devirtualized) call='chosen()(*cell)' obstacle='an indirect call that becomes direct' ;;
  mismatched_type) call='mistyped(*cell)' obstacle='a function that is declared with another type' ;;
esac
cat >kernel.cpp <<EOF
__device__ long variadic(long, ...), apply(long (*)(long), long), (*chosen())(long);
DEVICE long mistyped(long);
static __device__ long square(long x) { return x * x; }
KERNEL k(long *cell) { *cell = $call; }
EOF
compile_for -Xclang -fcuda-allow-variadic-functions -fvisibility=hidden callee.cpp kernel.cpp

arch=$([[ $PLATFORM == hip ]] && echo gfx90a || echo sm_80)
run offlink link callee.o kernel.o --arch "$arch" --shard-size "$FINEST_SHARDS" -v -o image
expect_has "is optimized as one module after all, since it has $obstacle"
offlink link callee.o kernel.o --arch "$arch" --shard-size "$NO_SHARDS" -o whole
cmp image whole
