# Builds OpenMP programs for GPUs, with the real device runtime.

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

# Compiles or links, with the default host linker, for the GPUs that ARCH lists.
openmp_clang() {
  clang++ -O2 -fopenmp -foffload-lto --rocm-device-lib-path="$ROCM_DEVICE_LIB_PATH" -w -Wl,--allow-shlib-undefined \
    "${OPENMP_RUNTIME[@]}" --offload-arch="$ARCH" ${B:+"$B"} "$@"
}
