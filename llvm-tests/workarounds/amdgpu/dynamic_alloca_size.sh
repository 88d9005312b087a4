# With flat scratch the stack pointer counts the bytes of one lane, and a dynamic `alloca` moves it by those of a wave.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

# An `alloca` outside the entry block is dynamic, whatever its size.
cat >k.ll <<'EOF'
declare void @use(ptr addrspace(5))

define void @reserve() {
  br label %dynamic
dynamic:
  %slot = alloca i8, i32 48, align 4, addrspace(5)
  call void @use(ptr addrspace(5) %slot)
  ret void
}
EOF
ARCH=gfx942 run amd_llc k.ll -o -
# 0xc00 is 48 bytes for each of 64 lanes.
fault_if grep -qE 'add.* 0xc00$' <<<"$OUTPUT"
