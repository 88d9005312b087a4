# A mutable variable is not copyable: kernels in different slices see the same one.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

check_fixture variables
