# shellcheck shell=bash
# Where the tests and the benchmark find the GPU toolchains. Set any of these variables to use your own.
OFFLINK_TOOLS=${OFFLINK_TOOLS:-${XDG_DATA_HOME:-$HOME/.local/share}/offlink-tools}
export CUDA_PATH=${CUDA_PATH:-$OFFLINK_TOOLS/cuda}
export ROCM_DEVICE_LIB_PATH=${ROCM_DEVICE_LIB_PATH:-$OFFLINK_TOOLS/rocm/lib/amdgcn/bitcode}
export OFFLINK_EMULATOR=${OFFLINK_EMULATOR:-$OFFLINK_TOOLS/emulator}
export DPCPP_PATH=${DPCPP_PATH:-$OFFLINK_TOOLS/dpcpp}

# The LLVM majors that offlink has a cargo feature for.
offlink_majors() { sed -nE 's/^llvm([0-9]+) = .*/\1/p' "$(dirname "${BASH_SOURCE[0]}")/../Cargo.toml"; }
