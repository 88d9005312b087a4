; Those of C's functions that ocml has with other parameters: it returns a second result through a pointer to the stack.

declare $T @__ocml_sincos_$S($T, ptr addrspace(5))

define void @sincos$F($T %x, ptr %sin.out, ptr %cos.out) {
  %slot = alloca $T, addrspace(5)
  %sin = call $T @__ocml_sincos_$S($T %x, ptr addrspace(5) %slot)
  %cos = load $T, ptr addrspace(5) %slot
  store $T %sin, ptr %sin.out
  store $T %cos, ptr %cos.out
  ret void
}

declare $T @__ocml_sincospi_$S($T, ptr addrspace(5))

define void @sincospi$F($T %x, ptr %sin.out, ptr %cos.out) {
  %slot = alloca $T, addrspace(5)
  %sin = call $T @__ocml_sincospi_$S($T %x, ptr addrspace(5) %slot)
  %cos = load $T, ptr addrspace(5) %slot
  store $T %sin, ptr %sin.out
  store $T %cos, ptr %cos.out
  ret void
}

declare $T @__ocml_remquo_$S($T, $T, ptr addrspace(5))

define $T @remquo$F($T %x, $T %y, ptr %quotient.out) {
  %slot = alloca i32, addrspace(5)
  %remainder = call $T @__ocml_remquo_$S($T %x, $T %y, ptr addrspace(5) %slot)
  %quotient = load i32, ptr addrspace(5) %slot
  store i32 %quotient, ptr %quotient.out
  ret $T %remainder
}
