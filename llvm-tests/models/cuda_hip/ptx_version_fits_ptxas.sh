# The PTX that an old ptxas gets has no newer version than that ptxas accepts.

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"
# shellcheck source=llvm-tests/process/support/stand_ins.sh
source "$ROOT/llvm-tests/process/support/stand_ins.sh"

print_old_version() {
  echo 'release 11.8, V11.8.89'
}
replace_tool ptxas real_tool print_old_version

write_main_and_library
cudacc main.cu lib.cu
offlink link main.o lib.o --arch sm_80 --cuda-path toolkit --save-temps -o out

run cat out.*slice0.ptx
expect_has '.version 7.8'
