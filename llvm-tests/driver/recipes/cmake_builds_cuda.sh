# The CMake recipe for CUDA links with offlink, and gives one image for each architecture.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"
make_cuda_toolkit

build_recipe cuda -DCMAKE_CUDA_COMPILER=clang++ -DCMAKE_CUDA_ARCHITECTURES='80;90' -DCUDAToolkit_ROOT="$PWD/cuda"
expect_offlink_linked

kernels_of build/app >images
run sort images
expect_output 'sm_80: energies' 'sm_90: energies'
