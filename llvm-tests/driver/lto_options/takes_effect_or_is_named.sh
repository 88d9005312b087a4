# Each of lld's options for LTO either takes effect or is named in a warning as ignored.

# shellcheck source=llvm-tests/driver/support/lto_options.sh
source "$SUPPORT/lto_options.sh"
compile_one_kernel

for option in --lto-debug-pass-manager --lto-emit-asm --thinlto-emit-imports-files --opt-remarks-format=bitstream; do
  run link_with_option "$option"
  expect_has "warning: $option is ignored"
done
run link_with_option -mllvm=-lto-embed-bitcode=optimized
expect_has 'warning: -lto-embed-bitcode=optimized is ignored'

expect_effect() {
  run link_with_option "$1"
  expect_has "$2"
  expect_lacks warning
}
expect_effect -plugin-opt=O1 'lto<O1>'
expect_effect --lto-O3 'lto<O3>'
expect_effect '--lto-newpm-passes=default<O1>' 'default<O1>'
expect_effect --lto-partitions=4 'slices for'

link_with_option --save-temps
run ls
expect_has slice0.postopt.bc

link_with_option --opt-remarks-filename=record.yaml
run cat record.yaml
expect_has '--- !'
