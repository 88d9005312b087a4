# A link gives up a remote cache that is never quite silent, but that trickles its data or answers every request late.

# A link does not count the time in which it has other work, and waits longer the longer it has run. So this program
# takes almost no time to compile, and needs one lookup after another: the slice, then its pieces.
cat >k.ll <<'EOF'
define internal void @callee(ptr %p) noinline {
  store volatile i32 1, ptr %p
  ret void
}

define amdgpu_kernel void @k(ptr %p) {
  call void @callee(ptr %p)
  ret void
}
EOF

for manner in trickles late; do
  rm -rf cache
  no_proxy=127.0.0.1 run "$SUPPORT/slow_server.py" "$manner" \
    "$OFFLINK" link k.ll --arch gfx90a --piece-size 1 --remote-cache-mode read-only -o image
  expect_has 'cannot be read: it does not answer in time'
done
