# The cache's size limit counts disk blocks, so many small entries stay within it too.

for n in {1..60}; do
  echo "define amdgpu_kernel void @k$n() { ret void }" >"k$n.ll"
done
OFFLINK_CACHE_SIZE=200K offlink link ./*.ll --arch gfx90a -o image

on_disk=$(du -csB1 cache/*/?? | tail -n 1 | cut -f 1)
expect "$on_disk" -ge $((100 * 1024))
expect "$on_disk" -le $((200 * 1024))
run offlink cache stats
expect_has "($on_disk bytes)"
