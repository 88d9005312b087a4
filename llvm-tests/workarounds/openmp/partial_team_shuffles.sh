# The runtime for NVIDIA shuffles with the mask of a whole warp, whichever lanes are in the team.
# FOR-EACH: PLATFORM openmp-nvidia

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

run llvm-extract -S --recursive --func=__kmpc_shuffle_int32 "$(device_runtime_bitcode sm_80)" -o -
expect_has llvm.nvvm.shfl.sync
fault_if grep -qE 'call .*@llvm.nvvm.shfl.sync.(down|idx).i32\(i32 [a-z ]*-1,' <<<"$OUTPUT"
