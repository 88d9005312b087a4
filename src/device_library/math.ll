; The real functions of <math.h> that do more than forward to an intrinsic or to the vendor's library. A family's own
; definition replaces the one here. `template.rs` explains the words that start with a dollar sign.

; Returns the exponent that `frexp` gives, which is 0 for an infinity or a NaN.
define i32 @offlink.exponent$F($T %x) {
  %parts = call { $T, i32 } @llvm.frexp.$S.i32($T %x)
  %exponent = extractvalue { $T, i32 } %parts, 1
  %is.finite = call i1 @offlink.is_finite$F($T %x)
  %result = select i1 %is.finite, i32 %exponent, i32 0
  ret i32 %result
}

define $T @frexp$F($T %x, ptr %exponent.out) {
  %exponent = call i32 @offlink.exponent$F($T %x)
  store i32 %exponent, ptr %exponent.out
  %parts = call { $T, i32 } @llvm.frexp.$S.i32($T %x)
  %fraction = extractvalue { $T, i32 } %parts, 0
  ret $T %fraction
}

define $T @ldexp$F($T %x, i32 %n) {
  %result = call $T @llvm.ldexp.$S.i32($T %x, i32 %n)
  ret $T %result
}

define $T @scalbn$F($T %x, i32 %n) {
  %result = call $T @ldexp$F($T %x, i32 %n)
  ret $T %result
}

; Any exponent beyond these bounds overflows or underflows as they do.
define $T @scalbln$F($T %x, i64 %n) {
  %raised = call i64 @llvm.smax.i64(i64 %n, i64 -4096)
  %clamped = call i64 @llvm.smin.i64(i64 %raised, i64 4096)
  %narrow = trunc i64 %clamped to i32
  %result = call $T @ldexp$F($T %x, i32 %narrow)
  ret $T %result
}

define $T @modf$F($T %x, ptr %whole.out) {
  %whole = call $T @llvm.trunc.$S($T %x)
  store $T %whole, ptr %whole.out
  %difference = fsub $T %x, %whole
  %is.infinite = call i1 @offlink.is_infinite$F($T %x)
  %fraction = select i1 %is.infinite, $T 0.0, $T %difference
  %result = call $T @llvm.copysign.$S($T %fraction, $T %x)
  ret $T %result
}

define i64 @llround$F($T %x) {
  %rounded = call $T @llvm.round.$S($T %x)
  %result = call i64 @llvm.fptosi.sat.i64.$S($T %rounded)
  ret i64 %result
}

define i64 @lround$F($T %x) {
  %result = call i64 @llround$F($T %x)
  ret i64 %result
}

define i64 @llrint$F($T %x) {
  %rounded = call $T @llvm.rint.$S($T %x)
  %result = call i64 @llvm.fptosi.sat.i64.$S($T %rounded)
  ret i64 %result
}

define i64 @lrint$F($T %x) {
  %result = call i64 @llrint$F($T %x)
  ret i64 %result
}

; The multiplication quiets a NaN, and flushes a denormal if the function's mode says so.
define $T @offlink.canonicalize$F($T %x) {
  %one = call $T @llvm.arithmetic.fence.$S($T 1.0)
  %result = fmul $T %x, %one
  ret $T %result
}

; The gamma function is negative at -0, and between an odd negative integer and the next.
define $T @lgamma$F_r($T %x, ptr %sign.out) {
  %below = call $T @llvm.floor.$S($T %x)
  %half = fmul $T %below, 0.5
  %half.below = call $T @llvm.floor.$S($T %half)
  %is.odd = fcmp one $T %half, %half.below
  %is.fractional = fcmp one $T %x, %below
  %is.left = fcmp olt $T %x, 0.0
  %is.between = and i1 %is.odd, %is.fractional
  %is.in.gap = and i1 %is.between, %is.left
  %is.minus.zero = call i1 @llvm.is.fpclass.$S($T %x, i32 32)
  %is.negative = or i1 %is.in.gap, %is.minus.zero
  %sign = select i1 %is.negative, i32 -1, i32 1
  store i32 %sign, ptr %sign.out
  %result = call $T @lgamma$F($T %x)
  ret $T %result
}

; Takes a Bessel function from the orders 0 and 1 up to the order `n`, by f(k + 1) = 2k / x f(k) - f(k - 1). An infinity
; ends the recurrence, which would go on to NaN.
define $T @offlink.raise_order$F(i32 %n, $T %x, $T %order.0, $T %order.1) {
entry:
  br label %test
test:
  %k = phi i32 [ 0, %entry ], [ %k.next, %step ]
  %current = phi $T [ %order.0, %entry ], [ %following, %step ]
  %following = phi $T [ %order.1, %entry ], [ %after, %step ]
  %is.reached = icmp eq i32 %k, %n
  %is.finite = call i1 @offlink.is_finite$F($T %current)
  %is.stuck = xor i1 %is.finite, true
  %is.done = or i1 %is.reached, %is.stuck
  br i1 %is.done, label %done, label %step
step:
  %k.next = add i32 %k, 1
  %order = uitofp i32 %k.next to $T
  %twice = fadd $T %order, %order
  %factor = fdiv $T %twice, %x
  %negated = fneg $T %current
  %after = call $T @llvm.fma.$S($T %factor, $T %following, $T %negated)
  br label %test
done:
  ret $T %current
}

; A Bessel function of the order -n is (-1)^n times that of the order n.
define $T @offlink.reflect_order$F(i32 %n, $T %value) {
  %is.odd = trunc i32 %n to i1
  %is.negative = icmp slt i32 %n, 0
  %flips = and i1 %is.odd, %is.negative
  %negated = fneg $T %value
  %result = select i1 %flips, $T %negated, $T %value
  ret $T %result
}

define $T @yn$F(i32 %n, $T %x) {
  %order = call i32 @llvm.abs.i32(i32 %n, i1 false)
  %order.0 = call $T @y0$F($T %x)
  %order.1 = call $T @y1$F($T %x)
  %value = call $T @offlink.raise_order$F(i32 %order, $T %x, $T %order.0, $T %order.1)
  %result = call $T @offlink.reflect_order$F(i32 %n, $T %value)
  ret $T %result
}

; The upward recurrence is unstable once the order exceeds |x|. There the ratios r(k) = J(k) / J(k - 1) are found
; downwards by r(k) = x / (2k - x r(k + 1)), from an order at which the error of starting with 0 dies out. Their product
; scales J0 or J1, whichever is further from a zero.
define $T @jn$F(i32 %n, $T %x) {
entry:
  %order = call i32 @llvm.abs.i32(i32 %n, i1 false)
  %order.real = uitofp i32 %order to $T
  %order.0 = call $T @j0$F($T %x)
  %order.1 = call $T @j1$F($T %x)
  %size = call $T @llvm.fabs.$S($T %x)
  %is.large = fcmp uge $T %size, %order.real
  %is.given = icmp ult i32 %order, 2
  %is.stable = or i1 %is.large, %is.given
  br i1 %is.stable, label %upwards, label %downwards
upwards:
  %raised = call $T @offlink.raise_order$F(i32 %order, $T %x, $T %order.0, $T %order.1)
  br label %done
downwards:
  %spread = fmul $T %order.real, 64.0
  %root = call $T @llvm.sqrt.$S($T %spread)
  %margin = fptoui $T %root to i32
  %above = add i32 %order, %margin
  %start = add i32 %above, 16
  br label %step
step:
  %k = phi i32 [ %start, %downwards ], [ %k.next, %step ]
  %ratio.above = phi $T [ 0.0, %downwards ], [ %ratio, %step ]
  %product.above = phi $T [ 1.0, %downwards ], [ %product, %step ]
  %k.real = uitofp i32 %k to $T
  %twice = fadd $T %k.real, %k.real
  %correction = fmul $T %x, %ratio.above
  %denominator = fsub $T %twice, %correction
  %ratio = fdiv $T %x, %denominator
  %multiplied = fmul $T %product.above, %ratio
  %counts = icmp ule i32 %k, %order
  %product = select i1 %counts, $T %multiplied, $T %product.above
  %k.next = sub i32 %k, 1
  %is.last = icmp eq i32 %k, 1
  br i1 %is.last, label %scale, label %step
scale:
  %from.0 = fmul $T %order.0, %product
  %from.1 = fmul $T %order.1, %product.above
  %size.0 = call $T @llvm.fabs.$S($T %order.0)
  %size.1 = call $T @llvm.fabs.$S($T %order.1)
  %prefers.0 = fcmp ogt $T %size.0, %size.1
  %scaled = select i1 %prefers.0, $T %from.0, $T %from.1
  br label %done
done:
  %value = phi $T [ %raised, %upwards ], [ %scaled, %scale ]
  %result = call $T @offlink.reflect_order$F(i32 %n, $T %value)
  ret $T %result
}
