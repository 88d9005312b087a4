# An undefined symbol's error says which construct needs it, and what has it.
# FOR-EACH: ARCH gfx90a sm_80

# expect_advice SOURCE TEXT...
expect_advice() {
  echo "$1" >k.cu
  if [[ $ARCH == gfx* ]]; then hipcc -fno-builtin k.cu; else cudacc -fno-builtin k.cu; fi
  expect_error offlink link k.o --arch "$ARCH" -o out
  expect_has "referenced by k.o, in \`k\`" "${@:2}"
}
expect_advice '__device__ void *operator new(__SIZE_TYPE__); KERNEL k(int **p) { *p = new int; }' "comes from a \`new\` or \`delete\` expression"
expect_advice 'DEVICE int rand(); KERNEL k(int *p) { *p = rand(); }' "LLVM's C library for GPUs has it: link that with -Xoffload-linker -lc"
expect_advice '__device__ int mine(); KERNEL k(int *p) { *p = mine(); }' "mark its definition \`__device__\`"
expect_advice 'DEVICE float erf(float); KERNEL k(float *p) { *p = erf(*p); }' "declares it with C's own prototype"
expect_advice 'DEVICE void _FortranAioBeginExternalListOutput(); KERNEL k() { _FortranAioBeginExternalListOutput(); }' 'a Fortran I/O statement'
