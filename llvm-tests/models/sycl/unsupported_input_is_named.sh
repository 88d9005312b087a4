# A SYCL feature, option or target that offlink cannot link is an error that names it.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

# expect_post_link_error INPUT OPTIONS TEXT...
expect_post_link_error() {
  expect_error offlink link "$1" --emit sycl-table --sycl-post-link-options="$2" -o out
  expect_has "${@:3}"
}

sed 's/@bounded() #0/& !sycl_explicit_simd !1/' "$KERNELS" >simd.ll
expect_post_link_error simd.ll '-split-esimd -lower-esimd' "simd.ll: \`bounded\` uses ESIMD"

sed 's/"sycl-work-group-static"/"calls-indirectly"="void"/' "$KERNELS" >virtual.ll
expect_post_link_error virtual.ll '' "virtual.ll: \`static_local\` uses virtual functions"

sed 's/ptr addrspace(1) @counter$/ptr addrspace(1) @scoped/' "$KERNELS" >twice.ll
expect_post_link_error twice.ll '-split=kernel -device-globals' "twice.ll: \`scoped\`" 'more than one device image'

expect_post_link_error "$KERNELS" '-symbols -emit-everything' 'unknown post-link option -emit-everything'
expect_post_link_error "$KERNELS" -split=none -split=none
expect_post_link_error "$KERNELS" '-ir-output-only -symbols' '-symbols cannot go with -ir-output-only'

sycl_object "$CONSTANTS" spir64_x86_64-unknown-unknown
expect_error dpcpp_link k.o -o out
expect_has 'k.o: ' 'ahead-of-time target spir64_x86_64'

sycl_object "$CONSTANTS" nvptx64-nvidia-cuda
expect_error dpcpp_link k.o -o out
expect_has 'k.o: it has SYCL code for nvptx64'

sycl_object "$CONSTANTS"
expect_error dpcpp_link k.o -Wl,--sycl-post-link-options=-spec-const=emulation -o out
expect_has k.o -spec-const=native

sed s/spir64/spirv64/ "$CONSTANTS" >upstream.ll
expect_error offlink link upstream.ll -o out
expect_has upstream.ll -spec-const=native
