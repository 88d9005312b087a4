# With `-fopenmp-target-jit`, the image is one bitcode module that holds every kernel. The program does not run, with
# either linker, since the JIT of Debian's libomptarget has no targets.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

workload --files 2 --kernels 1
ARCH=sm_90 openmp_clang -fopenmp-target-jit ./*.cpp -o app

run llvm-objdump --offloading app
expect_has 'llvm ir'

offlink extract app -o app.bc
run llvm-dis app.bc -o -
expect_has '@launches = protected'
expect_count 3 'define weak_odr protected'
