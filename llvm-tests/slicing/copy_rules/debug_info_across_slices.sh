# The debug information of one slice may refer to symbols of another.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

check_fixture metadata
