# A file with 10,000 kernels gets larger slices rather than thousands of them.

for number in {0..9999}; do
  echo "define amdgpu_kernel void @k$number(ptr %p) { store i32 $number, ptr %p ret void }"
done >k.ll

run offlink link k.ll --arch gfx90a --dry-run -o image
slices=$(count_of ': slice ')
expect "$slices" -ge 64
expect "$slices" -lt 128
