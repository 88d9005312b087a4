# An object that registers a kernel, but has lost its device code, gets a warning.

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

write_main_and_library
hipcc main.cu lib.cu
llvm-objcopy -R .llvm.offloading main.o

PLATFORM=hip run link_for main.o lib.o -o app
expect_has 'warning: main.o' "\`first\`" 'no device code'
