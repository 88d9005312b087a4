# Under `offlink run`, clang finds offlink as its linker wrapper. The exit status is that of the command.

ask_clang_for_its_wrapper() {
  offlink run -- sh -c 'clang -print-prog-name=clang-linker-wrapper; exit 7' 2>/dev/null
}

expect_status 7 ask_clang_for_its_wrapper
expect_output "$(offlink prefix)/clang-linker-wrapper"
