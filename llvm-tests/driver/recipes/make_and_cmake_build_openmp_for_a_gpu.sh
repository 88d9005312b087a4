# With their default GPU, the Makefile and the CMake recipe for OpenMP give the same kernels.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

export LDFLAGS=${OPENMP_RUNTIME[*]}
offlink run -- make -f "$RECIPES/Makefile"
build_recipe openmp
expect_offlink_linked

expect_equal "$(kernels_of app)" "$(kernels_of build/app)"
kernels_of app >images
run head -n 1 images
expect_has 'sm_90: __omp_offloading_' _main_l
