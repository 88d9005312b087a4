# The kernels of an archive member for an older or a generic GPU go into the program's own image.

export PLATFORM=cuda
echo '__device__ long twice(long x) { return 2 * x; }
KERNEL theirs(long *p) { *p = twice(*p); } long run_theirs() { return launch(theirs, 4); }' >library.cpp
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...); long run_theirs(); __device__ long twice(long);
KERNEL ours(long *p) { *p = twice(*p); }
int main() { printf("%ld %ld\n", launch(ours, 21), run_theirs()); }
EOF

compile_for main.cpp
compile_for --no-offload-arch=sm_80 --offload-arch=sm_75 library.cpp
ar rc libolder.a library.o
run link_for main.o libolder.a -o app
expect_output ''
expect_equal "$(kernels_of app)" 'sm_80: ours theirs'
run run_on ./app
expect_output '42 8'

export PLATFORM=hip
compile_for --no-offload-arch=gfx90a --offload-arch=gfx1100 -mcode-object-version=6 main.cpp
compile_for --no-offload-arch=gfx90a --offload-arch=gfx11-generic -mcode-object-version=6 library.cpp
ar rc libgeneric.a library.o
run link_for main.o libgeneric.a -o app
expect_output ''
expect_equal "$(kernels_of app)" 'gfx1100: ours theirs'
