# HIP code for `amdgcnspirv` links into one SPIR-V module, which is bundled beside the image of a real GPU.
# REQUIRES: llvm22+

cat >main.hip <<'EOF'
DEVICE int magic();
__device__ int total;
KERNEL k(int *p) { *p = magic() + total; }
EOF
echo 'DEVICE int magic() { return 1511506142; }' >magic.hip
echo 'KERNEL unused() {}' >unused.hip
ARCH=amdgcnspirv,gfx90a hipcc ./*.hip
ar rc libparts.a magic.o unused.o

gpulink -shared main.o libparts.a -o lib.so
run kernels_of lib.so
expect_output 'amdgcnspirv: k' 'gfx90a: k'

llvm-objcopy --dump-section .hip_fatbin=bundle lib.so copy
clang-offload-bundler --type=o --unbundle --targets=hip-spirv64-amd-amdhsa--amdgcnspirv --input=bundle --output=module
run spirv-dis module
expect_has 'OpEntryPoint Kernel %k "k"' ' 1511506142' '"total"'

expect_error gpulink -shared main.o -o out
expect_has "undefined device symbol \`magic\`"
