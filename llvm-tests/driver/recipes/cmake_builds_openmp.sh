# The CMake recipe for OpenMP links with offlink, and its program runs on the CPU target.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

LDFLAGS=$OPENMP_LDFLAGS build_recipe openmp -DOFFLOAD_TARGET="$CPU_TARGET" -DCMAKE_POSITION_INDEPENDENT_CODE=ON
expect_offlink_linked

run build/app
expect_has 'energy 332833500'
