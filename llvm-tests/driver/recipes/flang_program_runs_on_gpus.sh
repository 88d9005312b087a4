# A Fortran program whose target region calls into another file gives the right answer on both GPUs. The tests have a
# flang that takes `-B`, together with its device runtime, only for LLVM 22.
# REQUIRES: llvm22
# FOR-EACH: PLATFORM openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

case $PLATFORM in
  openmp-amd) arch=gfx90a ;;
  openmp-nvidia) arch=sm_80 ;;
esac
flags=(-O2 -fopenmp --offload-arch="$arch")
flang "${flags[@]}" -c "$RECIPES"/{physics,main}.f90

link_and_run() {
  flang "${flags[@]}" ${B:+"$B"} -fuse-ld=lld physics.o main.o -o app \
    -L"$OPENMP_LIBRARIES" -Xoffload-linker -L"$(dirname "$(device_runtime "$arch")")"
  run run_on ./app
  expect_output 'energy 9'
}

peer link_and_run
link_and_run
expect_offlink_linked
