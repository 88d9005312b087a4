# Under `offlink run`, flang links the same kernels for a GPU as with clang-linker-wrapper. flang 19 has no `-B`, and
# its CPU target calls the GPU runtime.
# REQUIRES: llvm19
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

flags=(-O2 -fopenmp --offload-arch="$ARCH")
flang-new "${flags[@]}" -c "$RECIPES"/{physics,main}.f90
flang-new "${flags[@]}" physics.o main.o -o control
run offlink run -- flang-new "${flags[@]}" physics.o main.o -o app
if [[ $ARCH == sm_80 ]]; then
  expect_has 'took 1 link, of which 1 had no bitcode' 'Fortran for NVIDIA gains nothing'
else
  expect_output 'offlink: took 1 link'
fi
expect_offlink_linked

expect_equal "$(kernels_of app)" "$(kernels_of control)"
kernels_of app >images
run head -n 1 images
expect_has "$ARCH" QQmain_l5
