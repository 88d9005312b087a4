# The self-checking programs give the right answers on the emulated GPUs when they are built with line tables.
# FOR-EACH: PLATFORM hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/models/support/emulated.sh
source "$SUPPORT/emulated.sh"

peer_link() {
  peer link_for -gline-tables-only "$@"
}
check_program peer_link -gline-tables-only
