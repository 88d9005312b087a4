# The statistics name the phases of a link and its slowest slices. The time trace has the slices, the tools and LLVM's
# passes.

# shellcheck source=llvm-tests/process/support/eight_kernels.sh
source "$SUPPORT/eight_kernels.sh"

run gpulink -shared k.o -Wl,--offlink-stats,--wrapper-time-trace=trace.json,--wrapper-time-trace-granularity=0 -o lib.so
expect_has resolve ptxas 'host link' 'slowest slices' "s  kernel \`k" 'cache hits: 0'

jq -r '.traceEvents[].name' trace.json >events
grep -qx InstCombinePass events
grep -qx ptxas events
grep -qx "kernel \`k0\` of k.o for sm_80" events
