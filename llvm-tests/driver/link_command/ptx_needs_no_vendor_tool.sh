# `--emit ptx` works with no CUDA toolkit, and ptxas accepts the result.

# shellcheck source=llvm-tests/driver/support/two_files.sh
source "$SUPPORT/two_files.sh"
cudacc a.cu b.cu
ar rc lib.a a.o b.o

env -u CUDA_PATH PATH=/nowhere "$OFFLINK" link lib.a --arch sm_80 --emit ptx -o out.ptx
ptxas -arch sm_80 out.ptx

run cat out.ptx
expect_has '.entry a(' '.entry b(' '.target sm_80'
