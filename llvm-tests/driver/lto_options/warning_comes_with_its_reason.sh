# The warning that a loop was not vectorized comes with the remark that says why. A cached link prints the same.

cat >k.cpp <<'EOF'
int main(int count, char **) {
  int cells[64];
#pragma omp target map(from : cells)
#pragma omp simd
  for (int i = 0; i < 63 + count; i++) {
    int value = i;
    asm volatile("" : "+r"(value));
    cells[i] = value;
  }
}
EOF
ompcc -gline-tables-only -w k.cpp

# From LLVM 23 on, the vectorizer gives its reason only when asked.
if ((V >= 23)); then CPU+=(-Rpass-analysis=loop-vectorize); fi

run omplink k.o -o app
expect_has 'unable to perform the requested transformation' k.cpp:7: 'instruction cannot be vectorized'
cold=$OUTPUT

run omplink k.o -o app
expect_output "$cold"
