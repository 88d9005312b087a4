# `offlink run` tells the links that had bitcode from those that had none, and names the flag that was missing.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"
NOTE='offlink: note: only bitcode can be optimized and cached: compile'

echo 'KERNEL k(long *p) { *p = 1; }' >k.cu
echo 'KERNEL other(long *p) { *p = 2; }' >other.cu
export -f old_clang old_compile

run offlink run -- bash -c "FIXTURES='$FIXTURES' old_compile k.cu"
expect_output 'offlink: took 1 link, of which 1 had no bitcode' \
  "$NOTE HIP with -foffload-lto, or compile and link it with -fgpu-rdc"
run offlink run -- bash -c "FIXTURES='$FIXTURES' old_compile -foffload-lto k.cu"
expect_output 'offlink: took 1 link'

cudacc k.cu -fno-offload-lto -o machine.o
cudacc other.cu -o bitcode.o
# shellcheck disable=SC2016  # The inner shell expands it.
run offlink run -- sh -ec 'for objects in machine.o bitcode.o "machine.o bitcode.o"; do
  clang --offload-link -shared $objects -o out
done'
expect_output 'offlink: took 3 links, of which 1 had no bitcode and 1 had bitcode for only some files' \
  "$NOTE CUDA with -foffload-lto"

ompcc -fno-offload-lto "$FIXTURES"/example/*.c
run offlink run -- clang "${CPU[@]}" -r main.o physics.o -o out
expect_output 'offlink: took 1 link, of which 1 had no bitcode' "$NOTE OpenMP with -foffload-lto"

echo '__attribute__((nvptx_kernel)) void k(int *p) { *p = 1; }' >direct.c
run offlink run -- clang --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-path="$CUDA_PATH" -w -nogpulib direct.c -o out
expect_output 'offlink: took 1 link, of which 1 had no bitcode' "$NOTE device objects with -flto"
