# Kernels with equal names are also renamed in COFF objects.

# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
echo 'static __global__ void own(int *p) { *p = N; }' >kernels.h
write_source x 1 '(long long)own'
write_source y 2 '(long long)own'

# Clang refuses -fPIC for Windows, and ignores the empty argument that is left in its place.
RDC=("${RDC[@]/-fPIC}")
compile_both hipcc --target=x86_64-pc-windows-msvc

offlink wrap --host-triple=x86_64-pc-windows-msvc --linker-path="$LLVM/bin/lld-link" \
  /dll /noentry /nodefaultlib /force:unresolved x/util.o y/util.o /out:a.dll
expect_kernel_count a.dll 2
