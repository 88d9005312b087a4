# The file table has only the columns that the options ask for, and `-ir-output-only` gives one module in its place.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

post_link "$KERNELS" '--symbols -properties -properties=false'
printf '%s\n' '[Code|Symbols]' 't_0.bc|t_0.sym' | cmp - t.table

run offlink link "$KERNELS" --emit sycl-table --post-link-options='-split=auto -ir-output-only -S' -o -
expect_has '@plain(' '@unoptimized('
