#include "generated.h"
BEGIN_DEVICE
NOINLINE D long twice(long x) { return x + x; }
D long place(long at) { return at ? __LINE__ : sizeof __FILE__ + __FILE__[at]; }
END_DEVICE
// Only the code of `placing` depends on the name of this file and on a line number.
static KERNEL_HEAD(doubling) LOOP(twice)
static KERNEL_HEAD(placing) SINGLE(place)
int main() { printf("%ld %ld %ld\n", LAUNCH(doubling, 4), LAUNCH(placing, 1), LAUNCH(placing, 0)); }
