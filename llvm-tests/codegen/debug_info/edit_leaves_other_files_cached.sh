# With full debug information, an edit of one file leaves the pieces of another file cached, although both use one
# class. The image still describes that class once.

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$ROOT/llvm-tests/cache/support/relink.sh"
# shellcheck source=llvm-tests/codegen/support/debug_info.sh
source "$SUPPORT/debug_info.sh"

export PLATFORM=hip
cat >types.h <<'EOF'
struct Pair { int a, b; };
#define NOINLINE __device__ __attribute__((noinline))
EOF
cat >k.hip <<'EOF'
__device__ int f(int *), g(int *);
KERNEL k(int *p) { *p = f(p) + g(p + 2); }
EOF
cat >f.hip <<'EOF'
#include "types.h"
NOINLINE int f(int *p) { Pair *pair = (Pair *)p; return pair->a * 3; }
EOF
cat >g.hip <<'EOF'
#include "types.h"
NOINLINE int g(int *p) { Pair *pair = (Pair *)p; return pair->b * 5; }
EOF

rebuild() {
  hipcc -g "$@"
  relink -shared k.o f.o g.o -Wl,--offlink-piece-size=1
}

# The log names the function of each piece that misses the cache.
rebuild k.hip f.hip g.hip
expect_has "(\`f\`)" "(\`g\`)"

rebuild g.hip
expect_equal "$(cache_misses)" 0

sed -i 's/5;/7;/' g.hip
rebuild g.hip
expect_has "(\`g\`)"
expect_lacks "(\`f\`)"

offlink extract app -o app.image
list_debug_entries app.image >entries
expect_equal "$(count_entries_named Pair entries)" 1
