# Two programs link one library. The second takes each of the library's kernels from the cache, whatever kernels it
# adds of its own, and has the bytes of a cold link.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

# kernels PREFIX COUNT: prints kernels that share nothing.
kernels() {
  for ((k = 0; k < $2; k++)); do
    echo "KERNEL $1$k(long *p) { *p = *p * 3 + $k; }"
  done
}
kernels library 12 >library.cpp
{ kernels large 70 && echo 'int main() {}'; } >large.cpp
kernels small 1 >small.cpp
cat >>small.cpp <<'EOF'
KERNEL library7(long *);
int main() { __builtin_printf("%ld %ld\n", launch(small0, 1), launch(library7, 1)); }
EOF
compile_for library.cpp large.cpp small.cpp

run link_for large.o library.o -o large
relink small.o library.o
expect_count 1 'cache miss: kernel'
expect_has "cache miss: kernel \`small0\`"
run run_on ./app
expect_output '3 10'
