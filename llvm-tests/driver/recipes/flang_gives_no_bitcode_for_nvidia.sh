# The manual says that Fortran for NVIDIA gains nothing: flang runs ptxas in each compile, and has no flag to stop that.
# REQUIRES: llvm19 || llvm22+

flang=$LLVM/bin/flang
if [[ ! -e $flang ]]; then flang=$LLVM/bin/flang-new; fi
flags=(-O2 -fopenmp --offload-arch=sm_80 -nogpulib -c "$FIXTURES/recipes/physics.f90" '-###')

run "$flang" "${flags[@]}"
expect_has ptxas
try "$flang" "${flags[@]}" -foffload-lto
expect_has "unknown argument: '-foffload-lto'"
