# Device code links and runs as full LTO bitcode, ThinLTO bitcode, machine code, debug code and mixtures of those.
# FOR-EACH: PLATFORM cuda hip

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

write_main_and_library
declare -A architectures=([cuda]=sm_80 [hip]=gfx90a)

check_with_offlink() {
  expect_prints '42 7' link_for -g main.o lib.o
  expect_equal "$(kernels_of app)" "${architectures[$PLATFORM]}: first second"
}

check_with_both_linkers() {
  expect_prints '42 7' peer link_for main.o lib.o
  check_with_offlink
}

gpucc main.cu lib.cu
check_with_both_linkers

gpucc -O0 -g main.cu
expect_prints '42 7' peer_debug_link main.o lib.o
check_with_offlink

gpucc -fno-offload-lto main.cu
check_with_both_linkers

gpucc -fno-offload-lto lib.cu
check_with_both_linkers

gpucc -foffload-lto=thin main.cu lib.cu
if [[ $V -ge 22 && $PLATFORM == cuda ]]; then
  # From ThinLTO bitcode, clang-linker-wrapper 22 and later give ptxas no file.
  check_with_offlink
else
  check_with_both_linkers
fi
