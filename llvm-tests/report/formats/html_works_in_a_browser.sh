# The HTML forms of reports and diffs work in Chromium, even with markup in file names and source text. This script
# writes the pages, and browser.cjs checks them.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

{
  echo '// </script><img src=x onerror=alert(1)> <!--'
  print_two_kernels
  cat <<'EOF'
template <class T> __global__ void generic(T *p) { *p = 2; }
template __global__ void generic<int>(int *);

namespace a_portability_layer::implementation {
template <class Policy, class Functor> __global__ void launch_from_local_memory(Functor *functor) { functor->value = 1; }
struct RangePolicyOfTheDefaultSpace;
struct Add { int value; };
struct Scale { int value; };
template __global__ void launch_from_local_memory<RangePolicyOfTheDefaultSpace, Add>(Add *);
template __global__ void launch_from_local_memory<RangePolicyOfTheDefaultSpace, Scale>(Scale *);
}
EOF
} >'<b>k.cu'
cudacc -gline-tables-only '<b>k.cu' -o k.o
hipcc -gline-tables-only '<b>k.cu' -o h.o
gpulink k.o h.o -Wl,--allow-multiple-definition,--offlink-report=small.html -o app

print_large_report >large.json
offlink report large.json -o large.html
offlink diff "$FIXTURES/report/version-1.json" large.json -o many.html

cudacc "$FIXTURES/findings/spills.cu"
offlink link spills.o --arch sm_80 -o finished
offlink report finished -o finished.html

NODE_PATH=$OFFLINK_TOOLS/node/node_modules node "$SUPPORT/browser.cjs" "$(command -v chromium)"
