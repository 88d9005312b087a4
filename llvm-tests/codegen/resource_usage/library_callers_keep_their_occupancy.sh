# Kernels that call a large library have an occupancy and a stack size no worse than with clang-linker-wrapper.
# FOR-EACH: PLATFORM hip cuda

case $PLATFORM in
  hip) arguments=(--offload-arch=gfx90a -nogpuinc -nogpulib library.hip unit0.hip) ;;
  cuda) arguments=(--offload-arch=sm_80 library.cu unit0.cu) ;;
esac
driver=(clang++ -O2 -w -fPIC --cuda-path="$CUDA_PATH")

"$ROOT/scripts/make-shape" . library --size 60 --model "$PLATFORM"
"${driver[@]}" -fgpu-rdc --offload-new-driver -foffload-lto -c "${arguments[@]}"
"${driver[@]}" --offload-link -shared ./*.o -o control.so
"${driver[@]}" --offload-link -shared ./*.o "$B" -o ours.so

offlink diff control.so ours.so --fail-on occupancy,stack
