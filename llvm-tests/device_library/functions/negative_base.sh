# A negative `float` has a power on AMDGPU, though the backend's own code for it links and gives a NaN.

export PLATFORM=hip
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
KERNEL by_integer(long *p) { float power = __builtin_powif(-*p, *p); *p = power == power ? power : 0; }
KERNEL by_float(long *p) { float power = __builtin_powf(-*p, *p); *p = power == power ? __builtin_roundf(power) : 0; }
int main() { printf("%ld %ld\n", launch(by_integer, 3), launch(by_float, 3)); }
EOF
compile_for -fno-math-errno main.cpp
run peer link_for main.o -o control
run run_on ./control
expect_output '0 0'

run link_for main.o -o app
run run_on ./app
expect_output '-27 -27'

HIP_DEVICE_LIB_PATH=/nonexistent run link_for main.o -o app
expect_has "main.o: LLVM's own code for \`powf\` on gfx90a is wrong for some arguments"
