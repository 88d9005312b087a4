# The dumps of `-print-after` come slice by slice, the same on any number of threads. A mistyped pass is an error.

# shellcheck source=llvm-tests/driver/support/three_kernels.sh
source "$SUPPORT/three_kernels.sh"
link=(offlink link k.o --arch sm_80 --kernel 'er$' --slice kernel --emit ptx -o out)

run "${link[@]}" -j4 --mllvm=-print-after=instcombine
expect_has "; offlink: kernel \`reader\`" 'IR Dump After InstCombinePass on writer'
dumps=$OUTPUT

run "${link[@]}" -j1 --mllvm=-print-after=instcombine
expect_output "$dumps"

run "${link[@]}" --mllvm=-print-after=finalize-isel
expect_has 'Machine code for function reader'

expect_error "${link[@]}" --mllvm=-print-after=sroa,instcombin
expect_has "no pass named \`instcombin\`"
