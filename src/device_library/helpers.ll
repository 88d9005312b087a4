; The compiler's helpers, which libgcc, compiler-rt or the C++ runtime would supply on a host. `template.rs` explains
; the words that start with a dollar sign.

; No valid program calls the slot of a pure or deleted virtual function.
define void @__cxa_pure_virtual() {
  call void @llvm.trap()
  unreachable
}

define void @__cxa_deleted_virtual() {
  call void @llvm.trap()
  unreachable
}

define { $T, $T } @offlink.pair$F($T %real, $T %imaginary) {
  %first = insertvalue { $T, $T } poison, $T %real, 0
  %both = insertvalue { $T, $T } %first, $T %imaginary, 1
  ret { $T, $T } %both
}

define i1 @offlink.is_infinite$F($T %x) {
  %result = call i1 @llvm.is.fpclass.$S($T %x, i32 516)
  ret i1 %result
}

define i1 @offlink.is_finite$F($T %x) {
  %result = call i1 @llvm.is.fpclass.$S($T %x, i32 504)
  ret i1 %result
}

define i1 @offlink.either_is_infinite$F($T %x, $T %y) {
  %x.infinite = call i1 @offlink.is_infinite$F($T %x)
  %y.infinite = call i1 @offlink.is_infinite$F($T %y)
  %result = or i1 %x.infinite, %y.infinite
  ret i1 %result
}

define i1 @offlink.both_are_finite$F($T %x, $T %y) {
  %x.finite = call i1 @offlink.is_finite$F($T %x)
  %y.finite = call i1 @offlink.is_finite$F($T %y)
  %result = and i1 %x.finite, %y.finite
  ret i1 %result
}

; Returns one part of the direction of a complex number. That of an infinite number is 1 if the part is infinite, and
; else 0. A NaN counts as 0. The sign stays.
define $T @offlink.direction$F($T %part, i1 %number.infinite) {
  %infinite = call i1 @offlink.is_infinite$F($T %part)
  %magnitude = uitofp i1 %infinite to $T
  %signed = call $T @llvm.copysign.$S($T %magnitude, $T %part)
  %nan = fcmp uno $T %part, %part
  %replaced = or i1 %nan, %number.infinite
  %result = select i1 %replaced, $T %signed, $T %part
  ret $T %result
}

; Returns `scale` times (a + bi)(c + di), by the schoolbook formula.
define { $T, $T } @offlink.product$F($T %a, $T %b, $T %c, $T %d, $T %scale) {
  %ac = fmul $T %a, %c
  %bd = fmul $T %b, %d
  %ad = fmul $T %a, %d
  %bc = fmul $T %b, %c
  %real = fsub $T %ac, %bd
  %imaginary = fadd $T %ad, %bc
  %real.scaled = fmul $T %real, %scale
  %imaginary.scaled = fmul $T %imaginary, %scale
  %result = call { $T, $T } @offlink.pair$F($T %real.scaled, $T %imaginary.scaled)
  ret { $T, $T } %result
}

define i1 @offlink.both_are_nan$F({ $T, $T } %z) {
  %real = extractvalue { $T, $T } %z, 0
  %imaginary = extractvalue { $T, $T } %z, 1
  %real.nan = fcmp uno $T %real, %real
  %imaginary.nan = fcmp uno $T %imaginary, %imaginary
  %result = and i1 %real.nan, %imaginary.nan
  ret i1 %result
}

; By Annex G of C, an infinity times a nonzero number is an infinity, even where the formula gives two NaNs.
define { $T, $T } @__mul$Xc3($T %a, $T %b, $T %c, $T %d) {
entry:
  %plain = call { $T, $T } @offlink.product$F($T %a, $T %b, $T %c, $T %d, $T 1.0)
  %lost = call i1 @offlink.both_are_nan$F({ $T, $T } %plain)
  br i1 %lost, label %recover, label %done
recover:
  %left.infinite = call i1 @offlink.either_is_infinite$F($T %a, $T %b)
  %right.infinite = call i1 @offlink.either_is_infinite$F($T %c, $T %d)
  %ac = fmul $T %a, %c
  %bd = fmul $T %b, %d
  %ad = fmul $T %a, %d
  %bc = fmul $T %b, %c
  %real.overflows = call i1 @offlink.either_is_infinite$F($T %ac, $T %bd)
  %imaginary.overflows = call i1 @offlink.either_is_infinite$F($T %ad, $T %bc)
  %overflows = or i1 %real.overflows, %imaginary.overflows
  %has.infinity = or i1 %left.infinite, %right.infinite
  %is.infinite = or i1 %has.infinity, %overflows
  br i1 %is.infinite, label %infinite, label %done
infinite:
  %a.direction = call $T @offlink.direction$F($T %a, i1 %left.infinite)
  %b.direction = call $T @offlink.direction$F($T %b, i1 %left.infinite)
  %c.direction = call $T @offlink.direction$F($T %c, i1 %right.infinite)
  %d.direction = call $T @offlink.direction$F($T %d, i1 %right.infinite)
  %infinity = call { $T, $T } @offlink.product$F($T %a.direction, $T %b.direction, $T %c.direction, $T %d.direction, $T $(inf))
  ret { $T, $T } %infinity
done:
  ret { $T, $T } %plain
}

; The divisor is first scaled by a power of two, so that its squared magnitude neither overflows nor underflows. The
; special cases are those of Annex G of C.
define { $T, $T } @__div$Xc3($T %a, $T %b, $T %c, $T %d) {
entry:
  %c.size = call $T @llvm.fabs.$S($T %c)
  %d.size = call $T @llvm.fabs.$S($T %d)
  %size = call $T @llvm.maxnum.$S($T %c.size, $T %d.size)
  %exponent = call i32 @offlink.exponent$F($T %size)
  %shift = sub i32 0, %exponent
  %c.scaled = call $T @ldexp$F($T %c, i32 %shift)
  %d.scaled = call $T @ldexp$F($T %d, i32 %shift)
  %d.conjugate = fneg $T %d.scaled
  %cc = fmul $T %c.scaled, %c.scaled
  %dd = fmul $T %d.scaled, %d.scaled
  %norm = fadd $T %cc, %dd
  %numerator = call { $T, $T } @offlink.product$F($T %a, $T %b, $T %c.scaled, $T %d.conjugate, $T 1.0)
  %numerator.real = extractvalue { $T, $T } %numerator, 0
  %numerator.imaginary = extractvalue { $T, $T } %numerator, 1
  %real.scaled = fdiv $T %numerator.real, %norm
  %imaginary.scaled = fdiv $T %numerator.imaginary, %norm
  %real = call $T @ldexp$F($T %real.scaled, i32 %shift)
  %imaginary = call $T @ldexp$F($T %imaginary.scaled, i32 %shift)
  %plain = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  %lost = call i1 @offlink.both_are_nan$F({ $T, $T } %plain)
  br i1 %lost, label %recover, label %done
recover:
  %by.zero = fcmp oeq $T %norm, 0.0
  br i1 %by.zero, label %divide.by.zero, label %test.infinities
divide.by.zero:
  %pole = call $T @llvm.copysign.$S($T $(inf), $T %c)
  %pole.real = fmul $T %pole, %a
  %pole.imaginary = fmul $T %pole, %b
  %at.pole = call { $T, $T } @offlink.pair$F($T %pole.real, $T %pole.imaginary)
  ret { $T, $T } %at.pole
test.infinities:
  %left.infinite = call i1 @offlink.either_is_infinite$F($T %a, $T %b)
  %right.infinite = call i1 @offlink.either_is_infinite$F($T %c, $T %d)
  %left.finite = call i1 @offlink.both_are_finite$F($T %a, $T %b)
  %right.finite = call i1 @offlink.both_are_finite$F($T %c, $T %d)
  %is.infinite = and i1 %left.infinite, %right.finite
  %is.zero = and i1 %right.infinite, %left.finite
  %is.either = or i1 %is.infinite, %is.zero
  br i1 %is.either, label %infinite.or.zero, label %done
infinite.or.zero:
  %a.direction = call $T @offlink.direction$F($T %a, i1 %left.infinite)
  %b.direction = call $T @offlink.direction$F($T %b, i1 %left.infinite)
  %c.direction = call $T @offlink.direction$F($T %c.scaled, i1 %right.infinite)
  %d.direction = call $T @offlink.direction$F($T %d.conjugate, i1 %right.infinite)
  %magnitude = select i1 %is.infinite, $T $(inf), $T 0.0
  %limit = call { $T, $T } @offlink.product$F($T %a.direction, $T %b.direction, $T %c.direction, $T %d.direction, $T %magnitude)
  ret { $T, $T } %limit
done:
  ret { $T, $T } %plain
}

; Raises to an integer power by repeated squaring.
define $T @offlink.power$F($T %x, i64 %n) {
entry:
  %magnitude = call i64 @llvm.abs.i64(i64 %n, i1 false)
  br label %loop
loop:
  %bits = phi i64 [ %magnitude, %entry ], [ %higher.bits, %loop ]
  %base = phi $T [ %x, %entry ], [ %squared, %loop ]
  %so.far = phi $T [ 1.0, %entry ], [ %power, %loop ]
  %is.odd = trunc i64 %bits to i1
  %multiplied = fmul $T %so.far, %base
  %power = select i1 %is.odd, $T %multiplied, $T %so.far
  %squared = fmul $T %base, %base
  %higher.bits = lshr i64 %bits, 1
  %is.done = icmp eq i64 %higher.bits, 0
  br i1 %is.done, label %done, label %loop
done:
  %is.negative = icmp slt i64 %n, 0
  br i1 %is.negative, label %invert, label %keep
invert:
  %inverse = fdiv $T 1.0, %power
  ret $T %inverse
keep:
  ret $T %power
}

define $T @__powi$Xf2($T %x, i32 %n) {
  %wide = sext i32 %n to i64
  %result = call $T @offlink.power$F($T %x, i64 %wide)
  ret $T %result
}

; The conversions to 128 bits saturate, and give 0 for a NaN. Both words are exact, since they split one significand.
define i128 @offlink.fptoui.sat$F($T %x) {
entry:
  %is.positive = fcmp oge $T %x, 1.0
  br i1 %is.positive, label %positive, label %zero
zero:
  ret i128 0
positive:
  %high.scaled = fmul $T %x, $(5.421010862427522e-20)
  %fits = fcmp olt $T %high.scaled, $(18446744073709551616)
  br i1 %fits, label %split, label %saturate
saturate:
  ret i128 -1
split:
  %high.whole = call $T @llvm.trunc.$S($T %high.scaled)
  %high.value = fmul $T %high.whole, $(18446744073709551616)
  %low.value = fsub $T %x, %high.value
  %high = fptoui $T %high.whole to i64
  %low = fptoui $T %low.value to i64
  %high.wide = zext i64 %high to i128
  %low.wide = zext i64 %low to i128
  %high.shifted = shl i128 %high.wide, 64
  %result = or i128 %high.shifted, %low.wide
  ret i128 %result
}

define i128 @offlink.fptosi.sat$F($T %x) {
  %size = call $T @llvm.fabs.$S($T %x)
  %magnitude = call i128 @offlink.fptoui.sat$F($T %size)
  %is.negative = fcmp olt $T %x, 0.0
  %one.more = zext i1 %is.negative to i128
  %limit = add i128 170141183460469231731687303715884105727, %one.more
  %clamped = call i128 @llvm.umin.i128(i128 %magnitude, i128 %limit)
  %negated = sub i128 0, %clamped
  %result = select i1 %is.negative, i128 %negated, i128 %clamped
  ret i128 %result
}

define i128 @__fixuns$Xfti($T %x) {
  %result = call i128 @offlink.fptoui.sat$F($T %x)
  ret i128 %result
}

define i128 @__fix$Xfti($T %x) {
  %result = call i128 @offlink.fptosi.sat$F($T %x)
  ret i128 %result
}

; The top 64 bits are converted. If any lower bit is set, so is the last of those, which makes them round as all would.
define $T @__floatunti$Xf(i128 %n) {
  %high.wide = lshr i128 %n, 64
  %high = trunc i128 %high.wide to i64
  %zeros = call i64 @llvm.ctlz.i64(i64 %high, i1 false)
  %excess = sub i64 64, %zeros
  %shift = zext i64 %excess to i128
  %top.wide = lshr i128 %n, %shift
  %restored = shl i128 %top.wide, %shift
  %is.inexact = icmp ne i128 %restored, %n
  %sticky = zext i1 %is.inexact to i64
  %top = trunc i128 %top.wide to i64
  %marked = or i64 %top, %sticky
  %rounded = uitofp i64 %marked to $T
  %exponent = trunc i64 %excess to i32
  %result = call $T @ldexp$F($T %rounded, i32 %exponent)
  ret $T %result
}

define $T @__floatti$Xf(i128 %n) {
  %magnitude = call i128 @llvm.abs.i128(i128 %n, i1 false)
  %size = call $T @__floatunti$Xf(i128 %magnitude)
  %negated = fneg $T %size
  %is.negative = icmp slt i128 %n, 0
  %result = select i1 %is.negative, $T %negated, $T %size
  ret $T %result
}
