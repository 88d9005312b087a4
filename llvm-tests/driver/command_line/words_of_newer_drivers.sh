# What clang 23 and AMD's fork of clang pass reaches neither the host linker nor LLVM, and changes nothing. The fork's
# name for its usual pipeline is not taken for the user's own, so symbols keep their canonical names.

echo 'static __global__ void k(int *p) { *p = 1; } void *use() { return (void *)k; }' >k.hip
hipcc k.hip
gpulink -shared k.o -o plain.so

words=(
  '-Wl,--no-canonical-prefixes,--no-lto,--no-nvptx-whole-archive,--no-amdgpu-whole-archive'
  "-Wl,--device-compiler=--cuda-path=$CUDA_PATH,--device-compiler=-no-canonical-prefixes"
  -Xoffload-linker -plugin-opt=-amdgpu-spill-cfi-saved-regs
  -Xoffload-linker '--lto-newpm-passes=default-post-link<O2>'
)
run gpulink -shared k.o "${words[@]}" -o lib.so
expect_output ''
cmp plain.so lib.so

# The name of the static kernel has a hash of the command line.
hipcc -DOTHER_HASH k.hip
run gpulink -shared k.o "${words[@]}" -Wl,--offlink-stats -o lib.so
expect_equal "$(cache_misses)" 0
