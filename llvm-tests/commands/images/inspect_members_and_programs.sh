# `offlink inspect` describes the device code of archive members and of linked programs, as text or as JSON.

# shellcheck source=llvm-tests/commands/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"
cudacc k.cu
ar rc lib.a k.o
gpulink -shared k.o -o lib.so

run offlink inspect lib.a
expect_has 'lib.a(k.o)' 'nvptx64-nvidia-cuda sm_80' 'cuda, bitcode' "LLVM$V" 'add(int)' 'variable counter'

run offlink inspect --json lib.so
OUTPUT=$(jq -r '.images[0] | .format, .kernels[0].name, .variables[0].symbol' <<<"$OUTPUT")
expect_output cubin 'add(int)' counter

expect_error offlink inspect k.cu
expect_has 'k.cu: it is not'
