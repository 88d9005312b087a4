# Two HIP files with one unit ID and no static kernel share only the marker of that ID, which nothing uses.

export PLATFORM=hip
echo 'KERNEL first(long *p) { *p = 1; } long one() { return launch(first); }' >first.cpp
echo 'KERNEL second(long *p) { *p = 2; } long two() { return launch(second); }' >second.cpp
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...); long one(), two();
int main() { printf("%ld %ld\n", one(), two()); }
EOF
compile_for -cuid=same first.cpp
compile_for -cuid=same second.cpp
compile_for main.cpp

run link_for main.o first.o second.o -o app
run run_on ./app
expect_output '1 2'

# Without host objects, offlink cannot give one of the files another ID.
run offlink link first.o second.o --arch gfx90a -o image
expect_equal "$(kernels_of image)" 'gfx90a: first second'
