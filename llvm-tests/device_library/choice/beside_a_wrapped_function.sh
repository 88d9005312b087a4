# `--wrap` of another function does not keep offlink from supplying one.
# FOR-EACH: PLATFORM hip cuda

cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...); DEVICE double cbrt(double); DEVICE long step(long);
KERNEL k(long *p) { *p = step(cbrt(*p) + 0.5); }
int main() { printf("%ld\n", launch(k, 27)); }
EOF
echo 'DEVICE long step(long x) { return 10 * x; }' >step.cpp
echo 'DEVICE long __real_step(long); DEVICE long __wrap_step(long x) { return __real_step(x) + 1; }' >wrap.cpp
compile_for -fno-builtin main.cpp step.cpp wrap.cpp
run link_for main.o step.o wrap.o -Wl,--wrap=step -o app
run run_on ./app
expect_output 31
