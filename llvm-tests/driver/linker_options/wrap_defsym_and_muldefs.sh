# The device linker's options that wrap, define or allow duplicate symbols act on bitcode too.
# FOR-EACH: PLATFORM cpu hip

# shellcheck source=llvm-tests/driver/support/value_program.sh
source "$SUPPORT/value_program.sh"

# check EXPECTED_OUTPUT LINK_ARGUMENT...
check() {
  run link_for main.o "${@:2}" -Wl,--offlink-slice=kernel -o app
  expect_output ''
  run run_on ./app
  expect_output "$1"
}

check '111 -111 ' value.o libtools.a -Xoffload-linker --wrap=value
check '111 -111 ' value.o wrapper.o -Xoffload-linker --wrap -Xoffload-linker value
check '44 -44 ' value.o libtools.a -Xoffload-linker --defsym=value=other
check '44 -44 ' other.o -Xoffload-linker --defsym -Xoffload-linker value=other
check '33 -33 ' second.o value.o -Xoffload-linker --allow-multiple-definition
check '11 -11 ' value.o second.o -Xoffload-linker -z -Xoffload-linker muldefs
