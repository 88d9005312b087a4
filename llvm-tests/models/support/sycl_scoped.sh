# SYCL links with a `device_image_scope` variable beside specialization constants.

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

export WRITES_SCOPED='
define spir_kernel void @writes() #0 {
  store i32 1, ptr addrspace(1) @scoped
  ret void
}'

# Makes k.o of fixtures/sycl/constants.ll, the variable `scoped`, and the IR on standard input.
compile_with_scoped_variable() {
  {
    # LLVM's SPIR-V backend fails on the default values of this kernel's constants, so it is made an unused function.
    sed -e 's/spir_kernel void @composites/internal void @composites/' \
      -e 's/\(%c, ptr addrspace(4) %buffer)\) #0/\1/' "$CONSTANTS"
    cat <<'EOF'
@scoped = addrspace(1) global i32 0 #1
attributes #1 = { "sycl-device-global-size"="4" "sycl-unique-id"="scoped" "sycl-device-image-scope" }
attributes #2 = { "sycl-module-id"="b.cpp" }
EOF
    cat
  } >k.ll
  sycl_object k.ll
}

# Links k.o with these options, and checks that exactly one image holds `scoped`. Leaves that image's record in OUTPUT.
link_and_find_scoped_image() {
  dpcpp_link k.o "$@" -o app
  ./app | jq --raw-input --slurp 'split("image 1.") | map(select(contains("globals: scoped")))' >holders.json
  expect_equal "$(jq length holders.json)" 1
  run jq -r '.[0]' holders.json
}
