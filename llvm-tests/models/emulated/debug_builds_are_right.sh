# The self-checking CUDA and HIP programs give the right answers when they are built with `-O0 -g`.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/models/support/emulated.sh
source "$SUPPORT/emulated.sh"

check_program peer_debug_link -O0 -g
