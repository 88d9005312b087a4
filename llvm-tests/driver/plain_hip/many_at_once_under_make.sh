# `offlink run -- make -j` takes every compile of an unchanged Makefile, while all of them share one cache.
# REQUIRES: llvm23+

# shellcheck source=llvm-tests/driver/support/plain_hip.sh
source "$SUPPORT/plain_hip.sh"

for index in $(seq 8); do
  echo "static __global__ void k(long *cell) { *cell += $index; } long add$index(long x) { return launch(k, x); }" >"k$index.hip"
done
{
  echo "extern \"C\" int printf(const char *, ...); long $(seq -s, -f 'add%g(long)' 8);"
  printf 'int main() { printf("%%ld\\n", %s); }\n' "$(seq -s+ -f 'add%g(0)' 8)"
} >main.hip

cat >Makefile <<END
all: \$(patsubst %.hip,%.o,\$(wildcard *.hip))
%.o: %.hip
	clang++ -O2 -w -nogpuinc -nogpulib --offload-arch=gfx90a -mcode-object-version=5 -include $FIXTURES/runtime/launch.h -c \$<
END
run offlink run -- make -s -j8
expect_has 'offlink: ' ' 9 '
expect_lacks warning

plain_link ./*.o -o app
run run_on ./app
expect_output 36
