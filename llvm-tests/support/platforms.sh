# Builds and runs one C++ program on the platform that PLATFORM names. platform.rs lists them.
# These build on prelude.sh, so `peer link_for ...` links with clang-linker-wrapper.

EMULATED=(-O2 -w -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver -foffload-lto -include "$FIXTURES/runtime/launch.h")
OPENMP_GPU=(-O2 -w -fopenmp -foffload-lto --rocm-device-lib-path="$ROCM_DEVICE_LIB_PATH" --cuda-path="$CUDA_PATH")

compile_for() {
  case $PLATFORM in
    cpu) clang++ "${CPU[@]}" -w -c "$@" ;;
    # ROCm 6.3 loads no newer code object.
    hip) clang++ -x hip "${EMULATED[@]}" --offload-arch=gfx90a -mcode-object-version=5 -c "$@" ;;
    cuda) clang++ -x cuda "${EMULATED[@]}" --offload-arch=sm_80 --cuda-path="$CUDA_PATH" -c "$@" ;;
    openmp-amd) clang++ "${OPENMP_GPU[@]}" --offload-arch=gfx90a -c "$@" ;;
    openmp-nvidia) clang++ "${OPENMP_GPU[@]}" --offload-arch=sm_80 -c "$@" ;;
  esac
}

# lld is the host linker, since GNU ld is slow to read what these runtimes load.
link_for() {
  local common=(-O2 -w ${B:+"$B"} -fuse-ld=lld)
  case $PLATFORM in
    cpu) omplink -fuse-ld=lld "$@" ;;
    hip) clang++ "${common[@]}" --offload-link "$@" -L"$OFFLINK_EMULATOR/rocm/lib" -lamdhip64 ;;
    cuda) clang++ "${common[@]}" --offload-link --cuda-path="$CUDA_PATH" "$@" -L"$CUDA_PATH/lib64" -lcudart ;;
    openmp-amd) clang++ "${OPENMP_GPU[@]}" "${common[@]}" --offload-arch=gfx90a "$@" ;;
    openmp-nvidia) clang++ "${OPENMP_GPU[@]}" "${common[@]}" --offload-arch=sm_80 "$@" ;;
  esac
}

run_on() {
  case $PLATFORM in
    cpu) "$@" ;;
    hip | openmp-amd) "$OFFLINK_EMULATOR/on-gfx90a" "$@" ;;
    cuda | openmp-nvidia) "$OFFLINK_EMULATOR/on-sm_80" "$@" ;;
  esac
}
