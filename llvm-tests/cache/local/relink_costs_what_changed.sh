# A second link compiles only the slices that changed. If none did, it reads no bitcode and runs no device linker.

# shellcheck source=llvm-tests/cache/support/hip_workload.sh
source "$SUPPORT/hip_workload.sh"

build_hip_workload
run link_hip_workload --stats -o image
expect "$(cache_misses)" -gt 6

run link_hip_workload --stats -o image
expect_equal "$(cache_misses)" 0
expect_lacks 'read bitcode' ld.lld

build_hip_workload --edit 5
run link_hip_workload --stats -o image
expect_equal "$(cache_misses)" 1
