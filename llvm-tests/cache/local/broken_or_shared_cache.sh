# A cache that is shared, damaged or unwritable, or that a killed link left behind, never changes the output.

# shellcheck source=llvm-tests/cache/support/hip_workload.sh
source "$SUPPORT/hip_workload.sh"

expect_cold_image() {
  link_hip_workload -o image
  cmp cold image
}

build_hip_workload
link_hip_workload --cache off -o cold
expect ! -e cache

# Four links fill the cache at once.
for n in 1 2 3 4; do
  link_hip_workload -o "image$n" &
done
wait
for n in 1 2 3 4; do
  cmp cold "image$n"
done

# One byte of each entry is wrong.
for entry in cache/*/*/*; do
  printf X | dd of="$entry" bs=1 seek=40 conv=notrunc status=none
done
expect_cold_image

truncate -s 5 cache/*/*/* cache/*/offlink-disk-usage
expect_cold_image

# Each entry is intact, but belongs to another key.
entries=(cache/*/*/*)
for entry in "${entries[@]:1}"; do
  cp "${entries[0]}" "$entry"
done
expect_cold_image

# The cache's directory cannot be created, or is a file.
OFFLINK_CACHE_DIR=/proc/read-only expect_cold_image
OFFLINK_CACHE_DIR=$PWD/cold expect_cold_image

# A link is killed once it has begun to store entries. It may also have finished by then.
rm -r cache
"$OFFLINK" link ./*.o --arch gfx90a -o killed &
link=$!
timeout 300 bash -c 'until compgen -G "cache/*/??/*" >/dev/null; do sleep 0.01; done'
kill -KILL "$link" || true
wait "$link" || true
expect_cold_image
