# With buffer instructions the stack pointer counts the bytes of a whole wave, and a dynamic `alloca` gets it undivided.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

# An `alloca` outside the entry block is dynamic, whatever its size.
cat >k.ll <<'EOF'
define ptr addrspace(5) @address() {
  br label %dynamic
dynamic:
  %slot = alloca i8, i32 48, align 4, addrspace(5)
  ret ptr addrspace(5) %slot
}
EOF
run amd_llc k.ll -o -
expect_has s32
fault_unless grep -qE 'lshr.*, 6\b' <<<"$OUTPUT"
