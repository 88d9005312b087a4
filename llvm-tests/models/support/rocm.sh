# Builds programs with Debian's hipcc, HIP's real headers and ROCm's device libraries, for the emulated gfx90a.
# Those packages are in the root of sid. hipcc runs the clang under test, with that clang's default offload driver.

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

export PLATFORM=hip HIP_CLANG_PATH=$LLVM/bin
# The emulator's ROCm 6.3 loads no newer code object.
HIPCC=(--offload-arch=gfx90a -mcode-object-version=5 -w -fuse-ld=lld)
# HIP_DEVICE_LIB_PATH must not name Debian's libraries. The emulator's ROCm reads it too, and has an older LLVM.
HIPCC+=(--rocm-device-lib-path="$(clang-21 -print-file-name=amdgcn/bitcode)")

if ((V >= 23)); then
  # This clang looks for HIP's runtime in /usr/lib, which is not where Debian has it.
  HIPCC+=(-no-hip-rt -lamdhip64)
  # The headers of HIP 6.4 use a macro and declarations that this clang no longer supplies.
  # clang 21 has the declarations.
  mkdir older-clang
  ln -s "$(clang-21 -print-file-name=include/__clang_hip_libdevice_declares.h)" older-clang
  HIPCC+=(-I"$SANDBOX/older-clang" -D__AMDGCN_WAVEFRONT_SIZE=64)
fi

# The real program, where prelude.sh's `hipcc` is a function.
real_hipcc() { command hipcc "${HIPCC[@]}" ${B:+"$B"} "$@"; }

# expect_hipcc_prints TEXT ARGUMENT...
# Builds `app` with hipcc, as it is and then through offlink. Both programs must print the text and nothing else, and
# offlink must have done a device link.
expect_hipcc_prints() {
  expect_prints "$1" peer real_hipcc "${@:2}"
  # One command may run offlink twice: for a file's device code, and for the program.
  mkdir reports
  OFFLINK_FLAGS+=" --offlink-report=$SANDBOX/reports/{output}.json" expect_prints "$1" real_hipcc "${@:2}"
  run find reports -type f -exec jq --slurp '[.[].targets[].kernels[]] | length > 0' {} +
  expect_output true
}
