# An input that is rewritten during a link does not put the new code into the cache under the old input's key.

# write_kernel FILE KERNEL OPERATION
write_kernel() {
  llvm-as >"$1" <<EOF
define ptx_kernel void @$2(ptr %p) {
  %r = atomicrmw $3 ptr %p, i32 3 monotonic
  ret void
}
EOF
}
write_kernel a.bc a add
write_kernel b.bc b add
write_kernel other.bc b xor
cp b.bc original

# With one thread, the first slice is assembled after b.bc has been hashed and before its code has been read.
mkdir -p kit/bin
cat >kit/bin/ptxas <<'EOF'
#!/bin/sh
if [ "$1" != --version ] && [ -n "$REWRITE_IN" ]; then
  dd if="$REWRITE_IN/other.bc" of="$REWRITE_IN/b.bc" conv=notrunc status=none
fi
exec ptxas "$@"
EOF
chmod +x kit/bin/ptxas
arguments=(a.bc b.bc --arch sm_80 --cuda-path kit -j 1)

REWRITE_IN=$PWD offlink link "${arguments[@]}" -o disturbed
cmp b.bc other.bc

cp original b.bc
offlink link "${arguments[@]}" -o later
offlink link "${arguments[@]}" --cache off -o cold
cmp later cold
