# IR that names no target gets its libcalls too.

echo 'define ptx_kernel void @k(ptr %p, double %x) { %y = call double @llvm.sin.f64(double %x)  store double %y, ptr %p  ret void }' >k.ll
run offlink link k.ll --arch sm_80 -v -o image
expect_has 'k.ll gets sin from '
