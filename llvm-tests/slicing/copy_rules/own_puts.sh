# The address of a string escapes when it is passed to a `puts` that the program itself defines.
# FOR-EACH: PLATFORM hip

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

check_fixture own_puts
