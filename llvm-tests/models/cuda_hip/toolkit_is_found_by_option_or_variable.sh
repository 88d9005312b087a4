# `--cuda-path` or CUDA_PATH is enough to find ptxas, which gets the arguments of `--ptxas-arg`.

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

write_main_and_library
cudacc main.cu lib.cu
link=("$OFFLINK" wrap --linker-path=/usr/bin/ld -r main.o lib.o -o out --ptxas-arg=-v)

run env -u CUDA_PATH PATH=/nowhere "${link[@]}" --cuda-path="$CUDA_PATH"
expect_has "Compiling entry function 'first'" registers

run env PATH=/nowhere "${link[@]}"
expect_has "Compiling entry function 'first'" registers
