# A symbol that an option of the device linker names stays in the image. A file that is an option's value is no input.

export PLATFORM=hip
# shellcheck source=llvm-tests/driver/support/value_program.sh
source "$SUPPORT/value_program.sh"

# Links with further arguments, and leaves the image's symbols in OUTPUT.
link_and_list() {
  link_for main.o value.o "$@" -o app
  offlink extract app -o app.co
  run llvm-nm app.co
}

expect_other_stays() {
  link_and_list "$@"
  grep ' other$' <<<"$OUTPUT"
}

link_and_list libtools.a other.o -Xoffload-linker --gc-sections
expect_lacks other

echo '{ global: oth*; *.kd; local: *; };' >exports
expect_other_stays libtools.a -Xoffload-linker -u -Xoffload-linker other
expect_other_stays libtools.a -Xoffload-linker -uother
expect_other_stays libtools.a -Xoffload-linker '--undefined-glob=o*r'
expect_other_stays other.o -Xoffload-linker --version-script -Xoffload-linker exports

# The map already exists when the second link starts.
for _ in 1 2; do
  link_and_list -Xoffload-linker -Map -Xoffload-linker device.map
done
run cat device.map
expect_has .text
