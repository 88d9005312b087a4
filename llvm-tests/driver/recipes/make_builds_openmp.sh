# Under `offlink run`, the recipes' Makefile links its OpenMP program with offlink.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

with_make_arguments offlink run -- make -j2
expect_offlink_linked

run ./app
expect_has 'energy 332833500'
