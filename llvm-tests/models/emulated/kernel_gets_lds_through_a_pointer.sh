# A kernel gets the LDS of the functions that it calls through a pointer.

# shellcheck source=llvm-tests/models/support/emulated.sh
source "$SUPPORT/emulated.sh"

PLATFORM=hip check_lds_program pointers.cpp 'ok 12 checks'
