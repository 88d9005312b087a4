# shellcheck shell=bash
# Where the tests and the benchmark find the GPU toolchains. Set any of these variables to use your own.
OFFLINK_TOOLS=${OFFLINK_TOOLS:-${XDG_DATA_HOME:-$HOME/.local/share}/offlink-tools}
export CUDA_PATH=${CUDA_PATH:-$OFFLINK_TOOLS/cuda}
export CUDA_13_PATH=${CUDA_13_PATH:-$OFFLINK_TOOLS/cuda-13}
export ROCM_DEVICE_LIB_PATH=${ROCM_DEVICE_LIB_PATH:-$OFFLINK_TOOLS/rocm/lib/amdgcn/bitcode}
# clang reads the same directory from this variable.
export HIP_DEVICE_LIB_PATH=${HIP_DEVICE_LIB_PATH:-$ROCM_DEVICE_LIB_PATH}
export OFFLINK_EMULATOR=${OFFLINK_EMULATOR:-$OFFLINK_TOOLS/emulator}
export OFFLINK_SID_ROOT=${OFFLINK_SID_ROOT:-$OFFLINK_TOOLS/sid}
export DPCPP_PATH=${DPCPP_PATH:-$OFFLINK_TOOLS/dpcpp}

# The LLVM majors that offlink has a cargo feature for.
offlink_majors() { sed -nE 's/^llvm([0-9]+) = .*/\1/p' "$(dirname "${BASH_SOURCE[0]}")/../Cargo.toml"; }

# Debian 12 has no LLVM 20, so the tests take it from conda-forge.
if [[ -z ${LLVM_SYS_201_PREFIX:-} && -d $OFFLINK_TOOLS/llvm-20 ]]; then export LLVM_SYS_201_PREFIX=$OFFLINK_TOOLS/llvm-20; fi

# Prints the folder of that LLVM, as the build finds it. Fails if there is none with development files.
offlink_llvm() {
  local variable=LLVM_SYS_${1}1_PREFIX config
  for config in "llvm-config-$1" llvm-config; do
    config=${!variable:+${!variable}/bin/}$config
    if [[ $("$config" --version 2>/dev/null) == "$1".* && -d $("$config" --includedir)/llvm ]]; then
      "$config" --prefix
      return
    fi
  done
  return 1
}

# with_llvm MAJOR COMMAND...: runs the command where that LLVM is installed: on this machine, or else in the root of sid.
with_llvm() {
  if offlink_llvm "$1" >/dev/null; then "${@:2}"; else "$(dirname "${BASH_SOURCE[0]}")/in-sid" "${@:2}"; fi
}
