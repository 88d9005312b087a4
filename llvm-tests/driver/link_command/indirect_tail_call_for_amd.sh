# An indirect call in tail position compiles for AMD as a plain call, and not as a jump through a vector register.

cat >k.hip <<'EOF'
DEVICE void first() {}
__device__ void (*hook)() = first;
DEVICE __attribute__((noinline)) void relay() { hook(); }
KERNEL k() { relay(); }
EOF
hipcc k.hip

run offlink link k.o --arch gfx90a --emit asm -o -
expect_has relay s_swappc_b64
expect_lacks 's_setpc_b64 v'

offlink link k.o --arch gfx90a -o image
run llvm-objdump -d image
expect_has relay s_swappc_b64
expect_lacks 's_setpc_b64 v'
