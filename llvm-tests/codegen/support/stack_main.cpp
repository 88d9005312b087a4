// Calls `work` on the device and on the host, and compares the results. stack.sh writes work.h.
#include <stdio.h>

#define NOINLINE __attribute__((host, device, noinline))
// These 2,000 bytes are more than HIP gives a kernel whose stack has no known size.
#define FRAME volatile unsigned words[500]; words[0] = words[499] = x

#include "work.h"

KERNEL kernel(long *cell) { *cell = work(*cell); }
int main() { puts(launch(kernel, 5) == work(5) ? "ok" : "wrong"); }
