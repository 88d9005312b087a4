# On each generation of AMD GPUs, a kernel that is cut into pieces gets the resource usage that LLVM computes for one
# object. That is the control, since only one of these processors is emulated.
# FOR-EACH: ARCH gfx803 gfx908 gfx90a gfx942 gfx1030 gfx1201

cat >k.hip <<'EOF'
#define NOINLINE static __device__ __attribute__((noinline))
NOINLINE int wide(int at) {
  volatile int frame[100];
  asm volatile("" : "={v70}"(frame[1]), "={s60}"(frame[2]));
#if defined __gfx908__ || defined __gfx90a__ || defined __gfx942__
  asm volatile("" : "={a20}"(frame[3]));
#endif
  return frame[at];
}
NOINLINE int aligned(int at) {
  alignas(256) volatile int frame[8];
  frame[at] = at;
  return wide(frame[1]) + at;
}
NOINLINE int lean(int x) { return x * x + 3; }

KERNEL __attribute__((launch_bounds(256))) a(int *p) { *p = aligned(*p) + p[1]; }
KERNEL b(int *p) {
  int kept = p[1];
  *p = lean(*p) * kept;
}
EOF
code_object_version=5
if [[ $ARCH == gfx908 ]]; then
  code_object_version=4
fi
hipcc -mcode-object-version="$code_object_version" k.hip

# print_descriptor IMAGE KERNEL: prints the fields for the stack and the vector registers.
# It reads the bytes itself, since LLVM 19 writes other bits that its own disassembler refuses.
print_descriptor() {
  local address section_address section_offset bytes
  address=$(llvm-nm "$1" | awk -v symbol="$2.kd" '$3 == symbol { print $1 }')
  read -r section_address section_offset _ < <(llvm-readelf --sections "$1" | sed -n 's/.* \.rodata  *PROGBITS//p')
  expect -n "$address"
  read -ra bytes < <(od -An -v -tu1 -w64 -N64 -j $((0x$address - 0x$section_address + 0x$section_offset)) "$1")

  echo "$2: private_segment_fixed_size $((bytes[4] + 256 * bytes[5]))"
  echo "$2: accum_offset $((bytes[44] & 0x3F))"
  echo "$2: granulated_workitem_vgpr_count $((bytes[48] & 0x3F))"
  echo "$2: enable_private_segment $((bytes[52] & 1))"
  echo "$2: uses_dynamic_stack $((bytes[57] & 8))"
}

print_resource_usage() {
  llvm-readelf --notes "$1" | grep -E 'private_segment_fixed_size|dynamic_stack|[va]gpr_count' | sort
  print_descriptor "$1" a
  print_descriptor "$1" b
}

offlink link k.o --arch "$ARCH" --slice none -o whole
offlink link k.o --arch "$ARCH" --piece-size 1 -o pieces
run print_resource_usage whole
expect_has .vgpr_count
expect_equal "$(print_resource_usage pieces)" "$OUTPUT"

# A function that is called from another piece has this in its name.
run llvm-nm pieces
expect_has _offlink_
