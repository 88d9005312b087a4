# An LLVM option overrides offlink's own option for the same thing. The value of `--device-lib` is a plain path, even
# if it looks like `triple=path`.

cat >k.ll <<'EOF'
declare void @f()

define ptx_kernel void @k() {
  call void @f()
  ret void
}
EOF
echo 'define void @f() { ret void }' >x86_64=f.ll

run offlink link k.ll --arch sm_80 --emit ll -v -o out --device-lib x86_64=f.ll \
  --mllvm '-passes=lto<O3>' --passes 'lto<O0>' \
  --mllvm -pass-remarks-output=b.yaml -foptimization-record-file=a.yaml
expect_has 'takes x86_64=f.ll' 'pipeline lto<O3>'
expect -e b.yaml
expect ! -e a.yaml
