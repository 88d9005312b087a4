# `--kernel` links only the kernels that match, and optimizes them as in the whole program: a variable that a kernel
# which was left out writes does not become a constant.

# shellcheck source=llvm-tests/driver/support/three_kernels.sh
source "$SUPPORT/three_kernels.sh"

offlink link k.o --arch sm_80 --kernel '^(read|writ)er$' -o image
expect_equal "$(kernels_of image)" 'sm_80: reader writer'

offlink link h.o --arch gfx90a --kernel '^(read|writ)er$' -o image
expect_equal "$(kernels_of image)" 'gfx90a: reader writer'

run offlink link k.o --arch sm_80 --kernel reader --emit ll -o -
expect_has '@reader(' @_ZL7setting
expect_lacks @writer

expect_error offlink link k.o --arch sm_80 --kernel 'other(float*)' -o out
expect_has 'absent()'

expect_error offlink link k.o --arch sm_80 --kernel raeder -o out
expect_has "no kernel for sm_80 matches \`raeder\`"
