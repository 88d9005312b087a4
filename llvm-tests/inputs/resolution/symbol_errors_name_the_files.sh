# The errors for undefined and duplicate device symbols give the demangled name and the files, for bitcode and for cubins.

cat >caller.cu <<'EOF'
__device__ int flux(int);
KERNEL k(int *p) { *p = flux(*p); }
int main() {}
EOF
echo '__device__ int flux(int x) { return x; }' >flux.cu

# check COMPILER...
check() {
  "$@" caller.cu flux.cu
  cp flux.o again.o
  rm -f lib.a
  ar rc lib.a again.o

  expect_error gpulink caller.o -o out
  expect_has "undefined device symbol \`flux(int)\`" 'referenced by caller.o'

  expect_error gpulink caller.o flux.o -Wl,--whole-archive lib.a -Wl,--no-whole-archive -o out
  expect_has "duplicate device symbol \`flux(int)\`" 'in flux.o' 'in lib.a(again.o)'
}

check hipcc
check cudacc
check cudacc -fno-offload-lto
