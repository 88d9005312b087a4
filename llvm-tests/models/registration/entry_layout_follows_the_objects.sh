# Objects from clang 19 and 20 have older layouts of offload entries. A later offlink registers those too, alone or
# beside the newer ones.
# REQUIRES: llvm22+

echo 'KERNEL old() {}' >old.cu
echo 'KERNEL recent() {} int main() {}' >new.cu
PATH=$(offlink_llvm "$OLDER")/bin:$PATH cudacc old.cu
cudacc new.cu
gpulink old.o new.o -o app
run ./app
expect_has 'cuda kernel old' 'cuda kernel recent'

# The tests have libomptarget for LLVM 19, and none for 20.
if ((OLDER == 19)); then
  PATH=$(offlink_llvm 19)/bin:$PATH ompcc "$FIXTURES"/example/*.c
  clang-19 "${CPU[@]}" "$B" main.o physics.o -Wl,-rpath,"$(llvm-config-19 --libdir)" -o app
  run ./app
  expect_has 'energy 332833500'
fi
