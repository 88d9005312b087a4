# The old HIP driver does not pass -v to lld, and offlink prints its cache misses all the same. It prints no command,
# since CMake would take that for the host linker's when it probes the compiler with -v.

# shellcheck source=llvm-tests/driver/support/old_hip_driver.sh
source "$SUPPORT/old_hip_driver.sh"
echo 'KERNEL k(int *p) { *p = 1; }' >k.cpp

run old_compile "$B" -foffload-lto -v k.cpp
expect_has 'offlink: cache miss'
expect_lacks --no-demangle

rm -r cache
run old_compile "$B" -foffload-lto -Xlinker -v k.cpp
expect_output ''
