# A program whose calls the optimizer removes is linked without the library. Otherwise only what is called is linked, and
# the other kernels stay as they were. The result does not depend on the cache or on the number of threads.
# FOR-EACH: ARCH gfx90a sm_80

compile() { if [[ $ARCH == gfx* ]]; then hipcc -fno-math-errno "$@"; else cudacc -fno-math-errno "$@"; fi; }
cat >functions.cu <<'EOF'
DEVICE __SIZE_TYPE__ strlen(const char *);
__device__ double logarithm(double x) { return __builtin_log(x); }
__device__ long length(const char *text, bool is_wanted) { return is_wanted ? strlen(text) : 7; }
EOF
declarations='__device__ double logarithm(double); __device__ long length(const char *, bool);'
echo "$declarations"' KERNEL folded(double *p) { *p = logarithm(2) + length((char *)p, false); }' >folded.cu
echo "$declarations"' KERNEL called(double *p) { *p = logarithm(*p); }' >called.cu
echo 'KERNEL plain(double *p) { *p += 1; }' >plain.cu
compile -fvisibility=hidden functions.cu folded.cu called.cu plain.cu

run offlink link folded.o plain.o functions.o --arch "$ARCH" -v -o folded
expect_lacks ' gets '

run offlink link called.o plain.o functions.o --arch "$ARCH" -O0 -v -o unoptimized
expect_has 'functions.o gets log from '
run llvm-readelf --symbols --wide unoptimized
expect_has __offlink_log
expect_lacks strlen exp sin

run offlink link called.o plain.o functions.o --arch "$ARCH" -v -o cold
expect_has "cache miss: kernel \`called\`"
expect_lacks "cache miss: kernel \`plain\`"
run offlink link called.o plain.o functions.o --arch "$ARCH" --stats -o cached
expect_equal "$(cache_misses)" 0
offlink link called.o plain.o functions.o --arch "$ARCH" --cache off --jobs 1 -o uncached
cmp cold cached
cmp cold uncached

# IR is for a later compiler, which may have its own library.
offlink link called.o functions.o --arch "$ARCH" --emit ll -o called.ll
grep -q 'call.*@llvm.log.f64' called.ll
