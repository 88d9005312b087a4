# A global constructor on the device gets the LDS that it uses.

# shellcheck source=llvm-tests/models/support/emulated.sh
source "$SUPPORT/emulated.sh"

llvm-as "$FIXTURES/programs/lds/constructor.ll" -o list.bc
offlink pack --image=file=list.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip -o list.pack
clang -c -x c /dev/null -o host
offlink embed host list.pack -o list.o

PLATFORM=hip check_lds_program constructor.cpp 'ok 1 checks'
