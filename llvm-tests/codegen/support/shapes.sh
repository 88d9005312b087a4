# Builds the programs of scripts/make-shape, which have the shapes of real GPU libraries.

# Prints a small size for a shape.
small_size() {
  case $1 in
    library) echo 60 ;;
    table | one-file) echo 80 ;;
    constants) echo 48 ;;
    templates) echo 24 ;;
  esac
}

# Prints how many kernels a shape has at its small size.
kernel_count() {
  case $1 in
    library) echo 64 ;;
    table) echo 16 ;;
    constants) echo 48 ;;
    templates) echo 24 ;;
    one-file) echo 80 ;;
  esac
}

# compile_shape SHAPE OPTION... writes a shape for PLATFORM, and compiles the files that have changed. The HIP sources
# declare what they need, and the CUDA sources use the toolkit's headers.
compile_shape() {
  local suffix flags source
  if [[ $PLATFORM == hip ]]; then
    suffix=hip
    flags=(--offload-arch=gfx90a -mcode-object-version=5 -nogpuinc -nogpulib)
  else
    suffix=cu
    flags=(--offload-arch=sm_80 --cuda-path="$CUDA_PATH")
  fi

  "$ROOT/scripts/make-shape" . "$@" --model "$PLATFORM"
  for source in *."$suffix"; do
    if [[ ! ${source%.*}.o -nt $source ]]; then
      clang++ -O2 -w -fgpu-rdc --offload-new-driver -foffload-lto "${flags[@]}" -c "$source"
    fi
  done
}
