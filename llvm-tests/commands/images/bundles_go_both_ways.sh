# clang-offload-bundler reads offlink's HIP bundles, and offlink reads the bundler's, compressed or not.

# shellcheck source=llvm-tests/commands/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"
ARCH=gfx908,gfx90a:xnack+ hipcc k.cu
id=hip-amdgcn-amd-amdhsa--gfx90a:xnack+

# check MAGIC OPTION...
check() {
  offlink wrap --emit-fatbin-only "${@:2}" k.o -o ours
  expect_equal "$(head -c 4 ours)" "$1"

  offlink extract ours --arch gfx90a:xnack+ -o ours.co
  clang-offload-bundler -type=o -unbundle -input=ours -targets="$id" -output=theirs.co
  cmp ours.co theirs.co

  clang-offload-bundler -type=bc "${@:2}" -targets="host-x86_64-unknown-linux-gnu-,$id" \
    -input=/dev/null -input=ours.co -output=theirs
  expect_equal "$(kernels_of theirs)" 'gfx90a:xnack+: _Z3addi'
}

check __CL
check CCOB --compress --compression-level=9
