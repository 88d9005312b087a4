# Puts `offlink` on the path, as an installation would, and has the steps that the tests of build systems share.

mkdir bin rt
ln -s "$OFFLINK" bin/offlink
PATH=$PWD/bin:$PATH

export RECIPES=$FIXTURES/recipes
export CPU_TARGET=-fopenmp-targets=x86_64-pc-linux-gnu

# Debian's LLVM 22 has no libomp.so of its own, and needs these flags to link OpenMP.
ln -s "$(clang -print-file-name=libomp.so.5)" rt/libomp.so
export OPENMP_LDFLAGS="-L$PWD/rt -Wl,-rpath,$LLVM/lib,--allow-shlib-undefined"

# Runs a command that takes make's arguments, with those that build the recipes' Makefile for the CPU target.
with_make_arguments() {
  "$@" -f "$RECIPES/Makefile" TARGET="$CPU_TARGET -fPIC" LDFLAGS="$OPENMP_LDFLAGS"
}

# build_recipe NAME CMAKE_OPTION... builds one of the recipes' CMake projects in the directory `build`.
build_recipe() {
  cmake -GNinja -S "$RECIPES/$1" -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_COMPILER=clang "${@:2}"
  ninja -C build
}

# Only a link by offlink makes the cache.
expect_offlink_linked() {
  expect -e "$OFFLINK_CACHE_DIR"
}

# Makes the directory `cuda`. CMake asks nvcc where the toolkit is, and conda-forge's names one that clang cannot use.
make_cuda_toolkit() {
  mkdir -p cuda/bin
  ln -s "$CUDA_PATH"/{include,lib64,nvvm} cuda
  ln -s "$CUDA_PATH"/bin/{nvcc,ptxas,nvlink,fatbinary} cuda/bin
}

# build_with_include FIXTURE CMAKE_OPTION... builds ./CMakeLists.txt, which knows nothing of offlink, with the sources
# in that directory of the fixtures. It checks by the report that offlink.cmake made offlink compile the kernels.
build_with_include() {
  make_cuda_toolkit
  cp -r "$FIXTURES"/{example,programs,runtime} .
  mv CMakeLists.txt "$1"
  export LAUNCH=$PWD/runtime/launch.h

  cmake -GNinja -S "$1" -B build -DCMAKE_BUILD_TYPE=Release "${@:2}" \
    -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake"
  OFFLINK_FLAGS+=' --offlink-report=reports/{output}.json' ninja -C build

  # Without -fgpu-rdc, each HIP compile has a report of its own.
  find build/reports -name '*.json' -exec jq --slurp '{targets: map(.targets[])}' {} + >report.json
  expect -n "$(sliced_kernels report.json)"
}

# shellcheck source=llvm-tests/driver/support/reports.sh
source "$SUPPORT/reports.sh"
