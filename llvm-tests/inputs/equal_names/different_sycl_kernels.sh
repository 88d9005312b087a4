# Different SYCL kernels of one name are an error if they come from the same source file, and otherwise a warning.
# Equal ones link in silence.
# REQUIRES: llvm22+

# write_module SOURCE_FILENAME STORED_VALUE UNRELATED_VARIABLE
# DPC++ makes the kernel of a lambda in `static void run()` weak, and names it after the lambda's type.
write_module() {
  cat <<EOF
source_filename = "$1"
target triple = "spir64-unknown-unknown"

@$3 = addrspace(1) global i8 0

define weak_odr spir_kernel void @_ZTSZL3runvEUlvE_(ptr addrspace(1) %p) {
  store i32 $2, ptr addrspace(1) %p
  ret void
}
EOF
}
write_module k.cpp 1 other1 >a.ll
write_module k.cpp 2 other2 >macros.ll
write_module other.cpp 1 another1 >header.ll
write_module other.cpp 2 other2 >other.ll

expect_error offlink link --emit sycl-table -o out a.ll macros.ll
expect_has 'two different kernels' 'run, lambda 1' 'in a.ll' 'in macros.ll' -D

run offlink link --emit sycl-table -o out a.ll header.ll
expect_output ''

run offlink link --emit sycl-table -o out a.ll other.ll
expect_has 'warning: two kernels' 'in a.ll' 'in other.ll'
