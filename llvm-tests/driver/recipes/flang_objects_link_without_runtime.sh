# The objects of flang link, with the calls of the device runtime left undefined. Debian has no such runtime after 21.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

flang -O2 -fopenmp --offload-arch=gfx90a -nogpulib -c "$RECIPES"/{physics,main}.f90

run offlink link physics.o main.o --arch gfx90a --allow-undefined --emit asm -o -
expect_has QQmain_l5: __kmpc_target_init
expect_offlink_linked
