# Adding or moving a lambda changes the numbers, and so the symbols, of others. A diff pairs each with its old self.
# FOR-EACH: ARCH gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cat >k.cu <<'EOF'
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = 0);
#include "launchers.h"
void step(int n, volatile float *p) {
#ifdef NEW
  lib::parallel_for(n, [=] __device__(int i) { p[i] = p[1] * p[2] / p[3] + p[4] / p[5] + p[6] / p[7]; });
#endif
  lib::parallel_for(n, [=] __device__(int i) { p[i] = 0; });
  lib::parallel_for(n, [=] __device__(int i) { p[i] /= p[0]; });
}
EOF
for version in OLD NEW SWAPPED; do
  [[ $version != SWAPPED ]] || sed -i '7{h;d};8G' k.cu
  hipcc -I"$FIXTURES/report/launched" -D$version k.cu
  offlink link k.o --arch "$ARCH" --report $version.json -o image
done

run offlink diff OLD.json NEW.json --fail-on any
expect_has '2 the same' 'added: step, lambda 1 ('
run offlink diff OLD.json SWAPPED.json --fail-on any
expect_output 'Kernels: 2 the same'
