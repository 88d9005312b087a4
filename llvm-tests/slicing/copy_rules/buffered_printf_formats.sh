# One metadata note of an AMD image holds the buffered printf formats of all slices.

for name in a b; do
  cat >"$name.ll" <<EOF
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @$name() { ret void }

!llvm.printf.fmts = !{!0}
!0 = !{!"0:0:1,from $name"}
EOF
done
offlink link a.ll b.ll --arch gfx90a --slice kernel -o image

run llvm-readelf --notes image
expect_count 1 amdhsa.printf
expect_has 'from a' 'from b'
