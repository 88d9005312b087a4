# Objects from clang 19 have an older layout of offload entries. offlink for LLVM 22 registers those too, alone or
# beside the newer ones.
# REQUIRES: llvm22+

with_clang_19() (
  # shellcheck disable=SC2317 # The compile functions of prelude.sh call it.
  clang() { clang-19 "$@"; }
  "$@"
)

echo 'KERNEL old() {}' >old.cu
echo 'KERNEL recent() {} int main() {}' >new.cu
with_clang_19 cudacc old.cu
cudacc new.cu
gpulink old.o new.o -o app
run ./app
expect_has 'cuda kernel old' 'cuda kernel recent'

with_clang_19 ompcc "$FIXTURES"/example/*.c
clang-19 "${CPU[@]}" "$B" main.o physics.o -Wl,-rpath,"$(llvm-config-19 --libdir)" -o app
run ./app
expect_has 'energy 332833500'
