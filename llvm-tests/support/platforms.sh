# Builds and runs one C++ program on the platform that PLATFORM names. platform.rs lists them.
# These build on prelude.sh, so `peer link_for ...` links with clang-linker-wrapper.

EMULATED=(-O2 -w -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver -foffload-lto -include "$FIXTURES/runtime/launch.h")

# The directory of OpenMP's runtimes, and the flags with which clang finds them. scripts/setup-openmp installs those of
# LLVM 22 apart from it.
OPENMP_LIBRARIES=$LLVM/lib
OPENMP_RUNTIME=()
if ((V == 22)); then
  OPENMP_LIBRARIES=$OFFLINK_TOOLS/openmp-22/lib
  OPENMP_RUNTIME=(--config="$OFFLINK_TOOLS/openmp-22/clang.cfg")
fi
OPENMP_GPU=(-O2 -w -fopenmp -foffload-lto --rocm-device-lib-path="$ROCM_DEVICE_LIB_PATH" --cuda-path="$CUDA_PATH")
OPENMP_GPU+=("${OPENMP_RUNTIME[@]}")

# Succeeds for the versions of LLVM that have the platforms openmp-amd and openmp-nvidia.
has_device_runtime() { [[ $V =~ ^(19|21|22)$ ]]; }

# device_runtime ARCH: prints the path of the archive with OpenMP's device runtime for that GPU.
device_runtime() {
  case $V,$1 in
    19,*) echo "$OPENMP_LIBRARIES/libomptarget.devicertl.a" ;;
    *,gfx*) echo "$OPENMP_LIBRARIES/amdgcn-amd-amdhsa/libompdevice.a" ;;
    *,sm_*) echo "$OPENMP_LIBRARIES/nvptx64-nvidia-cuda/libompdevice.a" ;;
  esac
}

# device_runtime_bitcode ARCH: prints the path of the same runtime as one file of bitcode.
device_runtime_bitcode() {
  case $V,$1 in
    19,gfx*) echo "$OPENMP_LIBRARIES/libomptarget-amdgpu-$1.bc" ;;
    19,sm_*) echo "$OPENMP_LIBRARIES/libomptarget-nvptx-$1.bc" ;;
    *,gfx*) echo "$OPENMP_LIBRARIES/amdgcn-amd-amdhsa/libomptarget-amdgpu.bc" ;;
    *,sm_*) echo "$OPENMP_LIBRARIES/nvptx64-nvidia-cuda/libomptarget-nvptx.bc" ;;
  esac
}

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
