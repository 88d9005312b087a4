# Links programs, and runs them on PLATFORM.

# expect_prints TEXT LINK_COMMAND...
# Links `app`, and checks that it prints the text and nothing else, on either stream.
expect_prints() {
  run "${@:2}" -o app
  run run_on ./app
  expect_output "$1"
}

# Takes the arguments of `expect_prints`, and links with clang-linker-wrapper first, as the control. `app` is left as
# offlink links it.
expect_both_print() {
  expect_prints "$1" peer "${@:2}"
  expect_prints "$@"
}

# Links objects that were compiled with `-O0 -g`, with clang-linker-wrapper. Given `-g` itself, that linker may ask
# ptxas to optimize debug code, which ptxas refuses.
peer_debug_link() {
  peer link_for -O0 -Xoffload-linker -g "$@"
}
