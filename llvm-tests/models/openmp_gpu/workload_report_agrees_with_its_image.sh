# The report of the OpenMP workload has the resource usage that the vendor's tools read from the image, and each target
# region's execution mode and source file.
# REQUIRES: openmp-gpu
# FOR-EACH: PLATFORM openmp-nvidia openmp-amd

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

case $PLATFORM in
  openmp-nvidia) export ARCH=sm_80 ;;
  openmp-amd) export ARCH=gfx90a ;;
esac
workload --files 2 --kernels 4
openmp_clang -c main.cpp helpers.cpp unit*.cpp

expect_prints 'ok 8 kernels' peer openmp_clang ./*.o
expect_prints 'ok 8 kernels' openmp_clang ./*.o -Wl,--offlink-report=r.json
offlink extract app -o app.image

check_figures=$ROOT/llvm-tests/report/support/check_figures.py
case $PLATFORM in
  openmp-nvidia) cuobjdump -res-usage app.image | "$check_figures" cuobjdump r.json ;;
  openmp-amd) llvm-readelf --notes app.image | "$check_figures" metadata r.json ;;
esac

run jq -r '.targets[0].kernels | length, .[8].mode, .[8].file' r.json
expect_output 9 spmd unit1.cpp
