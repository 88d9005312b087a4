# An entry that is truncated, empty, too large, damaged or stored under another key is a silent miss, and the link
# uploads a good one in its place.

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"

check_bad_entries() {
  link_with_remote_cache cold

  local entries=("$STORE_FILES"/*)
  truncate -s -1 "${entries[0]}"
  truncate -s 0 "${entries[1]}"
  truncate -s 257M "${entries[2]}"
  printf damage | dd of="${entries[3]}" bs=1 seek=100 conv=notrunc status=none
  cp "${entries[5]}" "${entries[4]}"

  link_with_remote_cache damaged
  expect_equal "$(statistic damaged 'cache misses')" 5
  expect_no_warning damaged

  link_with_remote_cache warm
  expect_same_as_local damaged warm
  expect_filled_and_hit
}

build_locally hip

start_server webdav
check_bad_entries
stop_server

rm -r cold damaged warm
use_directory_as_remote_cache
check_bad_entries
