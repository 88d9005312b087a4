# Each call gets the accuracy that its own flags ask for, and each file its own treatment of denormals.

export PLATFORM=cuda
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
__device__ float fast_sine(float), flushed_exp(float);
KERNEL exact(long *p) { *p = 1000 * __builtin_sinf(*p * 1e9f); }
KERNEL fast(long *p) { *p = 1000 * fast_sine(*p); }
KERNEL mixed(long *p) { *p = 100 * __builtin_expf(*p) + flushed_exp(*p); }
int main() { printf("%ld %ld %ld\n", launch(exact, 1), launch(fast, 1), launch(mixed, 1)); }
EOF
echo '__device__ float fast_sine(float x) { return __builtin_sinf(x); }' >fast.cpp
echo '__device__ float flushed_exp(float x) { return __builtin_expf(x); }' >flush.cpp
compile_for -fno-math-errno main.cpp
compile_for -ffast-math fast.cpp
compile_for -fno-math-errno -fgpu-flush-denormals-to-zero flush.cpp

for mode in auto none; do
  run link_for main.o fast.o flush.o -Wl,--offlink-slice="$mode" -o app
  run run_on ./app
  expect_output '545 841 274'
done

offlink link main.o fast.o flush.o --arch sm_80 --kernel fast --emit ptx -o fast.ptx
grep -q sin.approx fast.ptx
offlink link main.o fast.o flush.o --arch sm_80 --emit ptx -o all.ptx
expect_equal "$(grep -c sin.approx all.ptx)" 1

# The emulator keeps all denormals, so the last step of each exponential is read from the PTX.
offlink link main.o fast.o flush.o --arch sm_80 --kernel mixed --emit ptx -o mixed.ptx
last_product() { sed -n "/^\.[^;]* $1($/,/^}/p" mixed.ptx | grep -A1 ex2.approx | tail -n 1; }
run last_product mixed
expect_has mul.rn.f32
run last_product _Z11flushed_expf
expect_has mul.rn.ftz.f32
