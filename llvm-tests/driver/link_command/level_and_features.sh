# `offlink link` honours the optimization level and `--feature`. It raises the PTX version if the GPU needs that.

# shellcheck source=llvm-tests/driver/support/two_files.sh
source "$SUPPORT/two_files.sh"
cudacc --cuda-feature=+ptx72 a.cu b.cu

run offlink link a.o b.o --arch sm_80 --emit ptx -O0 -o -
expect_has call.uni
run offlink link a.o b.o --arch sm_80 --emit ptx -O2 -o -
expect_lacks call.uni

echo 'define ptx_kernel void @k() { ret void }' >k.ll
run offlink link k.ll --arch sm_80 --feature +ptx74 --emit ptx -o -
expect_has '.version 7.4'
run offlink link k.ll --arch sm_90 --feature +ptx42 --emit ptx -o -
expect_has '.version 7.8'
