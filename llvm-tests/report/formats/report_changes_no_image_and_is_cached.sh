# Asking for a report does not change the program, and a link from the cache gives the report of a cold link.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

print_two_kernels >k.cu
cudacc k.cu
hipcc k.cu -o h.o

link_both() {
  gpulink k.o h.o -Wl,--allow-multiple-definition "$@"
}

link_both -Wl,--offlink-cache=off -o plain
link_both -Wl,--offlink-cache=off,--offlink-report={cold.json,r.html,r.txt} -o cold
cmp plain cold

link_both -o filled
run link_both -Wl,--offlink-stats,--offlink-report=warm.json -o warm
expect_has 'cache misses: 0'
cmp plain warm

diff <(grep -v seconds cold.json) <(grep -v seconds warm.json)
run offlink diff cold.json warm.json --fail-on any
expect_has 'Kernels: 4 the same'
