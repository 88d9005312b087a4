# A SYCL device library provides only the functions that the program needs, and only if it is for the same target.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

cat >library.ll <<'EOF'
target triple = "spir64-unknown-unknown"
define spir_func i32 @_Z9elsewherei(i32 %x) "sycl-module-id"="lib" { ret i32 %x }
define spir_func void @unneeded() "sycl-module-id"="lib" { ret void }
EOF
mkdir lib
sycl_object library.ll spir64-unknown-unknown lib/a.o
sycl_object library.ll spir64_gen-unknown-unknown lib/b.o

sed 's/call spir_func void %function(i32 1)//' "$KERNELS" >k.ll
sycl_object k.ll

expect_error dpcpp_link k.o -o out
expect_has "undefined device symbol \`elsewhere(int)\`" "k.o, in \`imports\`"

run dpcpp_link k.o -Xlinker -sycl-device-libraries=b.o,a.o \
  -Wl,-sycl-device-library-location=lib,-sycl-dump-device-code=images -o app
expect_lacks unneeded

run strings images/*
expect_lacks unneeded

run ./app
expect_lacks unneeded
expect_count 8 'device globals: counter'
# With a copy of `scoped` in each image, the runtime would write to one that no kernel reads.
expect_count 1 'device globals: scoped'
