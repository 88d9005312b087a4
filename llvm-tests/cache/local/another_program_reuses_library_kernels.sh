# A kernel that one program compiled is a cache hit for another, wherever its object file lies.

for name in library one two; do
  cat >"$name.cu" <<EOF
template <class T> __device__ __attribute__((noinline)) T twice(T x) { return x + x; }
KERNEL $name(int *p) { *p = twice(*p) + "$name"[*p]; }
EOF
done
cudacc ./*.cu

run offlink link one.o library.o --arch sm_80 --stats -o image
expect_equal "$(cache_misses)" 2

mkdir elsewhere
mv library.o elsewhere
run offlink link two.o elsewhere/library.o --arch sm_80 --stats -o image
expect_equal "$(cache_misses)" 1
