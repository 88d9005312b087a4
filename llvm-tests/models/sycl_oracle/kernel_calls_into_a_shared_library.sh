# With device image dependencies, a kernel calls a device function that a shared library exports.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

cat >main.cpp <<'EOF'
#include "program.h"
int main() {
  sycl::queue queue;
  check_library(queue);
}
EOF
dependencies=-fsycl-allow-device-image-dependencies

run icpx "$B" "$dependencies" -fPIC -shared "$FIXTURES/sycl/constants.cpp" -o libtriple.so
expect_output ''
expect_checks_pass 1 "$dependencies" -I"$FIXTURES/sycl" main.cpp "$FIXTURES/sycl/library.cpp" \
  -L. -Wl,--no-as-needed -ltriple
