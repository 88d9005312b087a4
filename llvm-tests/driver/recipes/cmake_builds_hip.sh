# The CMake recipe for HIP links with offlink, and its program registers the kernel.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"
clang -fPIC -c "$FIXTURES/runtime/recorder.c"

CXXFLAGS='-nogpuinc -nogpulib' build_recipe hip -DCMAKE_CXX_STANDARD_LIBRARIES="$PWD/recorder.o" \
  -DCMAKE_CXX_FLAGS_RELEASE="-O2 -include $FIXTURES/runtime/gpu.h"
expect_offlink_linked
expect_equal "$(kernels_of build/app)" 'gfx90a: energies'

run build/app
expect_has energies
