# Compiles the same source as CUDA or as HIP, whichever suits ARCH.
gpucc() {
  case $ARCH in
    sm_*) cudacc "$@" ;;
    *) hipcc "$@" ;;
  esac
}
