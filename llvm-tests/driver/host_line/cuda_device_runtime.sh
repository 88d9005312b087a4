# `-lcudadevrt` on the host linker's command line provides CUDA's device runtime to device code.
# REQUIRES: llvm22+

cat >k.cu <<'EOF'
DEVICE void *__cudaCDP2GetParameterBuffer(unsigned long, unsigned long);
KERNEL parent(void **buffer) { *buffer = __cudaCDP2GetParameterBuffer(8, 8); }
int main() {}
EOF
cudacc k.cu
PLATFORM=cuda link_for k.o -lcudadevrt -o app

cuobjdump -symbols app | grep -v ' U ' >defined
grep ' parent$' defined
grep ' __cudaCDP2GetParameterBuffer$' defined
