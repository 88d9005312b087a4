# With line tables on, host code can launch a kernel that another file defines.
# FOR-EACH: PLATFORM cuda hip

echo 'KERNEL first(long *cell) { *cell = 1; }' >a.cpp
cat >b.cpp <<'EOF'
KERNEL first(long *);
KERNEL second(long *cell) { *cell = 2; }
int main() { __builtin_printf("%ld %ld", launch(first), launch(second)); }
EOF
compile_for -gline-tables-only a.cpp b.cpp

run_beside_peer a.o b.o
expect_output '1 2'
