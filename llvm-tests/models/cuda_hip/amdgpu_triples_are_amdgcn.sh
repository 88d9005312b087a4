# Code whose triple starts with `amdgpu`, with or without the processor's version, links with code for `amdgcn`.
# REQUIRES: llvm23+
# FOR-EACH: MACHINE amdgpu amdgpu9.0a

export PLATFORM=hip
echo '__device__ long triple(long x) { return 3 * x; }' >library.cpp
cat >main.cpp <<'END'
extern "C" int printf(const char *, ...);
__device__ long triple(long);
KERNEL k(long *cell) { *cell = triple(*cell); }
int main() { printf("%ld\n", launch(k, 14)); }
END
compile_for library.cpp
compile_for main.cpp --offload-targets="$MACHINE-amd-amdhsa"

for order in 'main.o library.o' 'library.o main.o'; do
  read -ra objects <<<"$order"
  run link_for "${objects[@]}" -o app
  expect_output ''
  expect_equal "$(kernels_of app)" 'gfx90a: k'
  run run_on ./app
  expect_output 42
done
