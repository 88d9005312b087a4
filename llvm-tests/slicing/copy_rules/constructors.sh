# Global constructors and module-level assembly are linked once, however many slices there are.
# FOR-EACH: PLATFORM cpu

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

check_fixture constructors
