# An offload container whose header gives another triple or GPU than its device code is an error that names the file.

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"
echo 'KERNEL good() {}' >good.cu
hipcc good.cu
hipcc k.cu -o hip.o
offlink extract hip.o -o hip.bc

# check TRIPLE ARCH MESSAGE
check() {
  make_bad_object hip.bc "$1" "$2" hip
  expect_error gpulink good.o bad.o -o out
  expect_has 'bad.o: ' "$3"
}

check amdgcn-amd-emdhsa gfx90a 'header says amdgcn-amd-emdhsa, and its device code is for amdgcn-amd-amdhsa'
check amdgcn-emd-amdhsa gfx90a 'header says amdgcn-emd-amdhsa'
check amdgcn gfx90a 'header says amdgcn,'
check amdgcn-amd-amdhsa gfx90c 'compiled for gfx90a, not for gfx90c'
