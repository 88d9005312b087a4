# A kernel's descriptor counts the named barriers of its callees, and does not count them as LDS.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

cat >k.hip <<'EOF'
DEVICE __attribute__((noinline)) void wait_for(int waves) {
  static __shared__ __amdgpu_named_workgroup_barrier_t barrier;
  __builtin_amdgcn_s_barrier_init(&barrier, waves);
  __builtin_amdgcn_s_barrier_join(&barrier);
  __builtin_amdgcn_s_barrier_wait(1);
}
KERNEL k(int *p) {
  wait_for(*p);
  *p = 1;
}
EOF
ARCH=gfx1250 hipcc k.hip

for size in "$FINEST" "$UNCUT"; do
  offlink link k.o --arch gfx1250 --piece-size "$size" -o image
  run llvm-objdump -D --mcpu=gfx1250 --disassemble-symbols=k.kd image
  expect_has $'named_barrier_count 1\n' $'group_segment_fixed_size 0\n'
done
