# A tool that is missing or that fails gives an error that names the tool and what it was working on.

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"

# offlink would find a toolkit in its usual directory, whatever the environment says.
if [[ ! -e /usr/local/cuda/bin/ptxas ]]; then
  expect_error env -u CUDA_PATH -u CUDA_HOME -u CUDA_ROOT PATH=/nowhere "$OFFLINK" link k.o --arch sm_80 -o out
  expect_has 'ptxas was not found' 'CUDA toolkit'
fi

expect_error offlink wrap --linker-path=/nowhere/ld k.o -o out
expect_has '/nowhere/ld was not found'

expect_error offlink link k.o --arch sm_80 --ptxas-arg=--no-such -o out
expect_has "ptxas failed on kernel \`k\` of k.o" no-such

expect_error gpulink k.o -Xoffload-linker -lnothing -o out
expect_has -lnothing

expect_error gpulink k.o -o no-folder/out
expect_has 'ld failed on no-folder/out'
