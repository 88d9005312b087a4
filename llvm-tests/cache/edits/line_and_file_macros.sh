# A kernel that reads `__LINE__` or `__FILE__` misses the cache when its source moves. The kernel beside it still hits.
# FOR-EACH: PLATFORM hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

cp "$SUPPORT/two_kernels.cpp" k.cpp
compile_and_relink k.cpp
run run_on ./app
expect_output '8 4 113'

{ echo; cat k.cpp; } >other.cpp
compile_and_relink other.cpp
grep -E "cache miss: kernel \`placing(\`| \\[line )" <<<"$OUTPUT"
expect_lacks 'cache miss: kernel `doubling'
run run_on ./app
expect_output '8 5 121'
