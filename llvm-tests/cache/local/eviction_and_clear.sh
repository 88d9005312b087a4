# A full cache evicts its least recently used entries. `offlink cache clear` removes all entries and no other file.

# shellcheck source=llvm-tests/cache/support/hip_workload.sh
source "$SUPPORT/hip_workload.sh"

cache_bytes() {
  run offlink cache stats
  number_after '('
}

build_hip_workload
link_hip_workload -o image
after_one_link=$(cache_bytes)
link_hip_workload -O1 -o image
after_two_links=$(cache_bytes)

# There is room for two and a half links. The entries of -O1 are the least recently used when those of -O3 arrive.
limit=$((after_two_links + (after_two_links - after_one_link) / 2))
OFFLINK_CACHE_SIZE=$limit link_hip_workload -o image
OFFLINK_CACHE_SIZE=$limit link_hip_workload -O3 -o image
expect "$(cache_bytes)" -le "$limit"

run link_hip_workload --stats -o image
expect_equal "$(cache_misses)" 0
run link_hip_workload -O1 --stats -o image
expect "$(cache_misses)" -gt 0

echo mine >cache/notes
offlink cache clear
expect -e cache/notes
expect_equal "$(cache_bytes)" 0
