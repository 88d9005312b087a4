# ESIMD kernels and ahead-of-time targets need Intel's backend, so each is an error that names the object.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

cat >simd.cpp <<'EOF'
#include <sycl/sycl.hpp>
#include <sycl/ext/intel/esimd.hpp>
int main() {
  sycl::queue().single_task([]() SYCL_ESIMD_KERNEL { sycl::ext::intel::esimd::barrier(); });
}
EOF
icpx -c simd.cpp
expect_error icpx "$B" simd.o -o out
expect_has 'simd.o: ' 'uses ESIMD'

icpx -fsycl-targets=spir64_x86_64 -c "$FIXTURES/sycl/library.cpp"
expect_error icpx "$B" -fsycl-targets=spir64_x86_64 library.o -o out
expect_has 'library.o: ' ahead-of-time
