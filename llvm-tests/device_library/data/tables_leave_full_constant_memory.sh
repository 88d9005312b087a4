# When the tables of all files overflow constant memory, the largest that nothing can observe move to global memory. One
# that the host writes stays.
# FOR-EACH: LEVEL -O2 -O0

export PLATFORM=cuda
{
  echo "static const long squares[] = {$(for ((i = 0; i < 3000; i++)); do printf '%d,' $((i * i)); done)};"
  echo "inline constexpr long cubes[3500] = {0, 1, 8, 27};"
  echo '__device__ long read(const long *table, long index);'
} >tables.h
for n in 1 2 3; do
  echo "#include \"tables.h\"
  KERNEL k$n(long *p) { *p = squares[*p] + 100 * read(squares, *p + 1) + 10000 * read(cubes, *p); }
  long run$n() { return launch(k$n, $n); }" >"part$n.cpp"
done
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
__device__ __attribute__((noinline)) long read(const long *table, long index) { return table[index]; }
__constant__ long settings[4000];
KERNEL setting(long *p) { *p = settings[*p]; }
long run1(), run2(), run3();
int main() {
  long value = 77;
  cudaMemcpyToSymbol(settings, &value, 8, 8);
  printf("%ld %ld %ld %ld\n", run1(), run2(), run3(), launch(setting, 1));
}
EOF
compile_for "$LEVEL" part?.cpp main.cpp

run link_for "$LEVEL" ./*.o -Wl,--wrapper-verbose -o app
expect_count 3 'leaves constant memory, which is full'
expect_lacks "\`settings\` of"
run run_on ./app
expect_output '10401 80904 271609 77'
