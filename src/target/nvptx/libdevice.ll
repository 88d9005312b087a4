; Those of C's functions that libdevice has, and that take more than floating-point numbers.

declare void @__nv_sincos$F($T, ptr, ptr)

define void @sincos$F($T %x, ptr %sin.out, ptr %cos.out) {
  call void @__nv_sincos$F($T %x, ptr %sin.out, ptr %cos.out)
  ret void
}

declare void @__nv_sincospi$F($T, ptr, ptr)

define void @sincospi$F($T %x, ptr %sin.out, ptr %cos.out) {
  call void @__nv_sincospi$F($T %x, ptr %sin.out, ptr %cos.out)
  ret void
}

declare $T @__nv_remquo$F($T, $T, ptr)

define $T @remquo$F($T %x, $T %y, ptr %quotient.out) {
  %remainder = call $T @__nv_remquo$F($T %x, $T %y, ptr %quotient.out)
  ret $T %remainder
}
