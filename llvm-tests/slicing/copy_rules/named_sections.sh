# The variables of a named section keep their order. NVPTX has no sections.
# FOR-EACH: PLATFORM cpu hip

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

check_fixture sections
