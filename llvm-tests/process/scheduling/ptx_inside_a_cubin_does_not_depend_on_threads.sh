# A cubin with debug information holds its PTX. That text depends neither on the number of threads nor on the
# addresses at which LLVM allocated its values.

echo '__device__ int a, b, c, d;' >v.cu
{
  echo 'extern __device__ int a, b, c, d;'
  echo 'DEVICE __attribute__((noinline)) int prototype_99() { return a++; }'
  for n in {0..5}; do
    echo "__device__ int *t${n}[] = {&a, &b, &c, &d};"
    echo "KERNEL k$n(int (*f)()) { *t${n}[f()] = prototype_99(); }"
  done
  echo 'KERNEL apart() { b = prototype_99(); }'
  echo 'KERNEL also() { c = prototype_99(); }'
} >k.cu
cudacc -gline-tables-only k.cu v.cu

for jobs in 1 2 3 4; do
  offlink link k.o v.o --arch sm_80 -g --slice kernel --cache off -j "$jobs" -o "$jobs.cubin"
  cmp 1.cubin "$jobs.cubin"
done
