# A response file of LLVM options is read only once, so it may be a pipe, whichever wrapper option names it.

# shellcheck source=llvm-tests/driver/support/lto_options.sh
source "$SUPPORT/lto_options.sh"
compile_one_kernel

print_options() { echo -enable-ipra=0 '-passes=lto<O1>'; }

expect_options_apply() {
  run wrap -r k.o "$@" --wrapper-verbose -o out
  expect_has 'the LLVM option -enable-ipra=0' 'pipeline lto<O1>'
}

expect_options_apply --offload-opt=@<(print_options)
expect_options_apply --device-linker=-mllvm=@<(print_options)
expect_options_apply --device-compiler=amdgcn-amd-amdhsa=-mllvm --device-compiler=amdgcn-amd-amdhsa=@<(print_options)
