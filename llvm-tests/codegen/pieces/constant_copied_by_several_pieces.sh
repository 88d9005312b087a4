# Each piece sees the initializer of a constant that it copies from. The backend then turns the copy into stores of the
# values, as it does in one object.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

cat >k.hip <<'EOF'
struct Record { unsigned char bytes[24]; };
static __device__ const Record start = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
DEVICE __attribute__((noinline)) void first(Record *to) { to[1] = start; }
DEVICE __attribute__((noinline)) void second(Record *to) { to[2] = start; }
KERNEL k(Record *to) {
  first(to);
  second(to);
}
EOF
hipcc k.hip

print_registers_and_loads() {
  offlink link k.o --arch gfx90a --piece-size "$1" -o image
  llvm-readelf --notes image | grep gpr_count
  llvm-objdump -d image | grep -oE '(flat|global|s)_load\w+' | sort
}

run print_registers_and_loads "$FINEST"
expect_has vgpr_count
when_cut=$OUTPUT
run print_registers_and_loads "$UNCUT"
expect_equal "$when_cut" "$OUTPUT"
