# A function whose address escapes has the same address in every slice.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

check_fixture function_addresses
