# A constant is not merged into an equal one that another slice defines.
# FOR-EACH: PLATFORM cpu cuda hip

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

check_fixture equal_constants
