# A program makes the same registration calls to the HIP or CUDA runtime as with clang-linker-wrapper.
# FOR-EACH: COMPILER hipcc cudacc

"$COMPILER" "$FIXTURES/runtime/entries.hip"

run gpulink entries.o -o app
expect_output ''
run ./app
expect_has 'kernel kernel kernel stub=1 limit=-1' 'variable variable at=1 extern=0 size=4 constant=0' 'size=8 constant=1'
case $COMPILER in
  hipcc) expect_has 'surface canvas dimension=2' 'texture picture dimension=3' ;;
  cudacc) expect_has 'cuda end' 'cuda unregister' ;;
esac
calls=$OUTPUT

# clang-linker-wrapper refers to CUDA's other registration functions whether or not an entry needs them.
peer gpulink entries.o -foffload-lto --cuda-path="$CUDA_PATH" -w \
  -Wl,--defsym=__cudaRegister{ManagedVar,Surface,Texture}=main -o control
run ./control
expect_output "$calls"
