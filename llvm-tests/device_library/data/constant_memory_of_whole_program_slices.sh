# With `--offlink-ptxas=whole`, each kernel reads its own variable in constant memory, wherever nvlink has put that.

export PLATFORM=cuda
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
static const long table[4] = {10, 20, 30, 40};
__constant__ long other[4] = {1, 2, 3, 4};
KERNEL first(long *p) { *p = table[*p]; }
KERNEL second(long *p) { *p = other[*p]; }
int main() { printf("%ld %ld\n", launch(first, 1), launch(second, 1)); }
EOF
compile_for main.cpp
run link_for main.o -Wl,--offlink-ptxas=whole -o app
run run_on ./app
expect_output '20 2'
