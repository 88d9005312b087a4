; The functions of <complex.h>, built from the real ones. A family's own definition replaces the one here. Each takes a
; complex number as two parameters. The inverse functions and `ctanh` follow W. Kahan, "Branch Cuts for Complex
; Elementary Functions" (1987). `template.rs` explains the words that start with a dollar sign.

define $T @creal$F($T %x, $T %y) {
  ret $T %x
}

define $T @cimag$F($T %x, $T %y) {
  ret $T %y
}

define { $T, $T } @conj$F($T %x, $T %y) {
  %negated = fneg $T %y
  %result = call { $T, $T } @offlink.pair$F($T %x, $T %negated)
  ret { $T, $T } %result
}

define { $T, $T } @cproj$F($T %x, $T %y) {
  %is.infinite = call i1 @offlink.either_is_infinite$F($T %x, $T %y)
  %zero = call $T @llvm.copysign.$S($T 0.0, $T %y)
  %real = select i1 %is.infinite, $T $(inf), $T %x
  %imaginary = select i1 %is.infinite, $T %zero, $T %y
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

define $T @cabs$F($T %x, $T %y) {
  %result = call $T @hypot$F($T %x, $T %y)
  ret $T %result
}

define $T @carg$F($T %x, $T %y) {
  %result = call $T @atan2$F($T %y, $T %x)
  ret $T %result
}

; Multiplies so that an exact zero stays a zero, even beside an infinity or a NaN.
define $T @offlink.times$F($T %a, $T %b) {
  %a.zero = fcmp oeq $T %a, 0.0
  %b.zero = fcmp oeq $T %b, 0.0
  %a.sign = call $T @llvm.copysign.$S($T 1.0, $T %a)
  %b.sign = call $T @llvm.copysign.$S($T 1.0, $T %b)
  %left = select i1 %b.zero, $T %a.sign, $T %a
  %right = select i1 %a.zero, $T %b.sign, $T %b
  %left.kept = select i1 %a.zero, $T %a, $T %left
  %result = fmul $T %left.kept, %right
  ret $T %result
}

; Returns (a cos y, b sin y), where `a` and `b` grow with x. If x is infinite, so is the real part at an unknown angle.
define { $T, $T } @offlink.rotate$F($T %a, $T %b, $T %x, $T %y) {
  %cos = call $T @cos$F($T %y)
  %sin = call $T @sin$F($T %y)
  %product = call $T @offlink.times$F($T %a, $T %cos)
  %imaginary = call $T @offlink.times$F($T %b, $T %sin)
  %a.infinite = call i1 @offlink.is_infinite$F($T %a)
  %x.infinite = call i1 @offlink.is_infinite$F($T %x)
  %is.infinite = and i1 %a.infinite, %x.infinite
  %is.unknown = fcmp uno $T %cos, %cos
  %keeps = and i1 %is.infinite, %is.unknown
  %real = select i1 %keeps, $T %a, $T %product
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

; Returns -i times `z`.
define { $T, $T } @offlink.turn_back$F({ $T, $T } %z) {
  %x = extractvalue { $T, $T } %z, 0
  %y = extractvalue { $T, $T } %z, 1
  %result = call { $T, $T } @conj$F($T %y, $T %x)
  ret { $T, $T } %result
}

define { $T, $T } @cexp$F($T %x, $T %y) {
  %size = call $T @exp$F($T %x)
  %result = call { $T, $T } @offlink.rotate$F($T %size, $T %size, $T %x, $T %y)
  ret { $T, $T } %result
}

; Near the unit circle the logarithm of the magnitude would cancel, so it is taken of the squared magnitude less one.
define { $T, $T } @clog$F($T %x, $T %y) {
entry:
  %angle = call $T @atan2$F($T %y, $T %x)
  %size = call $T @hypot$F($T %x, $T %y)
  %offset = fsub $T %size, 1.0
  %distance = call $T @llvm.fabs.$S($T %offset)
  %is.near = fcmp olt $T %distance, 0.25
  br i1 %is.near, label %near, label %far
near:
  %x.size = call $T @llvm.fabs.$S($T %x)
  %y.size = call $T @llvm.fabs.$S($T %y)
  %larger = call $T @llvm.maxnum.$S($T %x.size, $T %y.size)
  %smaller = call $T @llvm.minnum.$S($T %x.size, $T %y.size)
  %partial = call $T @llvm.fma.$S($T %larger, $T %larger, $T -1.0)
  %excess = call $T @llvm.fma.$S($T %smaller, $T %smaller, $T %partial)
  %twice = call $T @log1p$F($T %excess)
  %near.real = fmul $T %twice, 0.5
  br label %done
far:
  %far.real = call $T @log$F($T %size)
  br label %done
done:
  %real = phi $T [ %near.real, %near ], [ %far.real, %far ]
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %angle)
  ret { $T, $T } %result
}

; The larger part of the root is sqrt((|x| + |z|) / 2). The argument is first scaled by an even power of two, so that
; the sum neither overflows nor loses bits.
define { $T, $T } @csqrt$F($T %x, $T %y) {
  %x.size = call $T @llvm.fabs.$S($T %x)
  %y.size = call $T @llvm.fabs.$S($T %y)
  %size = call $T @llvm.maxnum.$S($T %x.size, $T %y.size)
  %exponent = call i32 @offlink.exponent$F($T %size)
  %half.exponent = ashr i32 %exponent, 1
  %shift = mul i32 %half.exponent, -2
  %x.scaled = call $T @ldexp$F($T %x.size, i32 %shift)
  %y.scaled = call $T @ldexp$F($T %y.size, i32 %shift)
  %magnitude = call $T @hypot$F($T %x.scaled, $T %y.scaled)
  %sum = fadd $T %magnitude, %x.scaled
  %mean = fmul $T %sum, 0.5
  %root = call $T @llvm.sqrt.$S($T %mean)
  %finite.larger = call $T @ldexp$F($T %root, i32 %half.exponent)
  %twice = fadd $T %finite.larger, %finite.larger
  %quotient = fdiv $T %y.size, %twice
  %is.zero = fcmp oeq $T %twice, 0.0
  %finite.smaller = select i1 %is.zero, $T 0.0, $T %quotient
  %is.infinite = call i1 @offlink.is_infinite$F($T %y)
  %larger = select i1 %is.infinite, $T $(inf), $T %finite.larger
  %smaller = select i1 %is.infinite, $T $(inf), $T %finite.smaller
  %is.left = fcmp olt $T %x, 0.0
  %real = select i1 %is.left, $T %smaller, $T %larger
  %unsigned = select i1 %is.left, $T %larger, $T %smaller
  %imaginary = call $T @llvm.copysign.$S($T %unsigned, $T %y)
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

define { $T, $T } @cpow$F($T %x, $T %y, $T %u, $T %v) {
  %logarithm = call { $T, $T } @clog$F($T %x, $T %y)
  %log.real = extractvalue { $T, $T } %logarithm, 0
  %log.imaginary = extractvalue { $T, $T } %logarithm, 1
  %product = call { $T, $T } @__mul$Xc3($T %u, $T %v, $T %log.real, $T %log.imaginary)
  %real = extractvalue { $T, $T } %product, 0
  %imaginary = extractvalue { $T, $T } %product, 1
  %result = call { $T, $T } @cexp$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

define { $T, $T } @ccosh$F($T %x, $T %y) {
  %cosh = call $T @cosh$F($T %x)
  %sinh = call $T @sinh$F($T %x)
  %result = call { $T, $T } @offlink.rotate$F($T %cosh, $T %sinh, $T %x, $T %y)
  ret { $T, $T } %result
}

define { $T, $T } @csinh$F($T %x, $T %y) {
  %cosh = call $T @cosh$F($T %x)
  %sinh = call $T @sinh$F($T %x)
  %result = call { $T, $T } @offlink.rotate$F($T %sinh, $T %cosh, $T %x, $T %y)
  ret { $T, $T } %result
}

; Beyond |x| = 20 the real part is 1 in either precision, and the formula would overflow. At an unknown angle that
; holds only for an infinite x.
define { $T, $T } @ctanh$F($T %x, $T %y) {
entry:
  %size = call $T @llvm.fabs.$S($T %x)
  %is.angle.known = call i1 @offlink.is_finite$F($T %y)
  %limit.size = select i1 %is.angle.known, $T 20.0, $T $(inf)
  %is.far = fcmp oge $T %size, %limit.size
  br i1 %is.far, label %far, label %near
far:
  %power = fmul $T %size, -2.0
  %decay = call $T @exp$F($T %power)
  %sin = call $T @sin$F($T %y)
  %cos = call $T @cos$F($T %y)
  %sin.cos = fmul $T %sin, %cos
  %wave = fmul $T %sin.cos, 4.0
  %far.imaginary = call $T @offlink.times$F($T %decay, $T %wave)
  %one = call $T @llvm.copysign.$S($T 1.0, $T %x)
  %limit = call { $T, $T } @offlink.pair$F($T %one, $T %far.imaginary)
  ret { $T, $T } %limit
near:
  %tan = call $T @tan$F($T %y)
  %secant.squared = call $T @llvm.fma.$S($T %tan, $T %tan, $T 1.0)
  %sinh = call $T @sinh$F($T %x)
  %cosh = call $T @cosh$F($T %x)
  %scaled = call $T @offlink.times$F($T %secant.squared, $T %sinh)
  %denominator = call $T @llvm.fma.$S($T %scaled, $T %sinh, $T 1.0)
  %numerator = fmul $T %scaled, %cosh
  %real = fdiv $T %numerator, %denominator
  %quotient = fdiv $T %tan, %denominator
  %is.real = fcmp oeq $T %y, 0.0
  %imaginary = select i1 %is.real, $T %y, $T %quotient
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

; The circular functions are the hyperbolic ones of iz.
define { $T, $T } @ccos$F($T %x, $T %y) {
  %negated = fneg $T %y
  %result = call { $T, $T } @ccosh$F($T %negated, $T %x)
  ret { $T, $T } %result
}

define { $T, $T } @csin$F($T %x, $T %y) {
  %negated = fneg $T %y
  %turned = call { $T, $T } @csinh$F($T %negated, $T %x)
  %result = call { $T, $T } @offlink.turn_back$F({ $T, $T } %turned)
  ret { $T, $T } %result
}

define { $T, $T } @ctan$F($T %x, $T %y) {
  %negated = fneg $T %y
  %turned = call { $T, $T } @ctanh$F($T %negated, $T %x)
  %result = call { $T, $T } @offlink.turn_back$F({ $T, $T } %turned)
  ret { $T, $T } %result
}

define { $T, $T } @catan$F($T %x, $T %y) {
  %negated = fneg $T %y
  %turned = call { $T, $T } @catanh$F($T %negated, $T %x)
  %result = call { $T, $T } @offlink.turn_back$F({ $T, $T } %turned)
  ret { $T, $T } %result
}

define { $T, $T } @casinh$F($T %x, $T %y) {
  %negated = fneg $T %y
  %turned = call { $T, $T } @casin$F($T %negated, $T %x)
  %result = call { $T, $T } @offlink.turn_back$F({ $T, $T } %turned)
  ret { $T, $T } %result
}

; Returns the real parts of asin z and acos z, and the imaginary part of asin z, which is minus that of acos z. Beyond
; |z| = 1e9 their limits are exact in either precision, and the formulas would overflow.
define { $T, $T, $T } @offlink.inverse_sine$F($T %x, $T %y) {
entry:
  %x.half = fmul $T %x, 0.5
  %y.half = fmul $T %y, 0.5
  %half.size = call $T @hypot$F($T %x.half, $T %y.half)
  %is.far = fcmp ogt $T %half.size, $(5e8)
  br i1 %is.far, label %far, label %near
far:
  %y.size = call $T @llvm.fabs.$S($T %y)
  %far.asin = call $T @atan2$F($T %x, $T %y.size)
  %far.acos = call $T @atan2$F($T %y.size, $T %x)
  %logarithm = call $T @log$F($T %half.size)
  %far.size = fadd $T %logarithm, $(1.3862943611198906)
  %far.imaginary = call $T @llvm.copysign.$S($T %far.size, $T %y)
  br label %done
near:
  %x.below = fsub $T 1.0, %x
  %x.above = fadd $T 1.0, %x
  %y.negated = fneg $T %y
  %below = call { $T, $T } @csqrt$F($T %x.below, $T %y.negated)
  %above = call { $T, $T } @csqrt$F($T %x.above, $T %y)
  %a = extractvalue { $T, $T } %below, 0
  %b = extractvalue { $T, $T } %below, 1
  %c = extractvalue { $T, $T } %above, 0
  %d = extractvalue { $T, $T } %above, 1
  %ac = fmul $T %a, %c
  %bd = fmul $T %b, %d
  %ad = fmul $T %a, %d
  %bc = fmul $T %b, %c
  %cosine = fsub $T %ac, %bd
  %sinh = fsub $T %ad, %bc
  %near.asin = call $T @atan2$F($T %x, $T %cosine)
  %half.acos = call $T @atan2$F($T %a, $T %c)
  %near.acos = fadd $T %half.acos, %half.acos
  %near.imaginary = call $T @asinh$F($T %sinh)
  br label %done
done:
  %asin = phi $T [ %far.asin, %far ], [ %near.asin, %near ]
  %acos = phi $T [ %far.acos, %far ], [ %near.acos, %near ]
  %imaginary = phi $T [ %far.imaginary, %far ], [ %near.imaginary, %near ]
  %first = insertvalue { $T, $T, $T } poison, $T %asin, 0
  %second = insertvalue { $T, $T, $T } %first, $T %acos, 1
  %result = insertvalue { $T, $T, $T } %second, $T %imaginary, 2
  ret { $T, $T, $T } %result
}

define { $T, $T } @casin$F($T %x, $T %y) {
  %parts = call { $T, $T, $T } @offlink.inverse_sine$F($T %x, $T %y)
  %real = extractvalue { $T, $T, $T } %parts, 0
  %imaginary = extractvalue { $T, $T, $T } %parts, 2
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

define { $T, $T } @cacos$F($T %x, $T %y) {
  %parts = call { $T, $T, $T } @offlink.inverse_sine$F($T %x, $T %y)
  %real = extractvalue { $T, $T, $T } %parts, 1
  %imaginary = extractvalue { $T, $T, $T } %parts, 2
  %result = call { $T, $T } @conj$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

define { $T, $T } @cacosh$F($T %x, $T %y) {
  %parts = call { $T, $T, $T } @offlink.inverse_sine$F($T %x, $T %y)
  %angle = extractvalue { $T, $T, $T } %parts, 1
  %signed = extractvalue { $T, $T, $T } %parts, 2
  %real = call $T @llvm.fabs.$S($T %signed)
  %imaginary = call $T @llvm.copysign.$S($T %angle, $T %y)
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}

; The real part is log1p(4|x| / |1 - |x| + yi|^2) / 4, with the sign of x. Beyond |z| = 1e9 it is that of 1 / z.
define { $T, $T } @catanh$F($T %x, $T %y) {
entry:
  %size = call $T @hypot$F($T %x, $T %y)
  %is.far = fcmp ogt $T %size, $(1e9)
  br i1 %is.far, label %far, label %near
far:
  %cosine = fdiv $T %x, %size
  %inverse = fdiv $T 1.0, %size
  %far.real = call $T @offlink.times$F($T %inverse, $T %cosine)
  %is.unknown = fcmp uno $T %y, %y
  %quarter.turn = select i1 %is.unknown, $T %y, $T $(1.5707963267948966)
  %far.imaginary = call $T @llvm.copysign.$S($T %quarter.turn, $T %y)
  br label %done
near:
  %x.size = call $T @llvm.fabs.$S($T %x)
  %below = fsub $T 1.0, %x.size
  %above = fadd $T 1.0, %x.size
  %distance = call $T @hypot$F($T %below, $T %y)
  %four.x = fmul $T %x.size, 4.0
  %once = fdiv $T %four.x, %distance
  %ratio = fdiv $T %once, %distance
  %logarithm = call $T @log1p$F($T %ratio)
  %near.real = fmul $T %logarithm, 0.25
  %yy = fmul $T %y, %y
  %yy.negated = fneg $T %yy
  %run = call $T @llvm.fma.$S($T %below, $T %above, $T %yy.negated)
  %rise = fadd $T %y, %y
  %angle = call $T @atan2$F($T %rise, $T %run)
  %near.imaginary = fmul $T %angle, 0.5
  br label %done
done:
  %unsigned = phi $T [ %far.real, %far ], [ %near.real, %near ]
  %imaginary = phi $T [ %far.imaginary, %far ], [ %near.imaginary, %near ]
  %real = call $T @llvm.copysign.$S($T %unsigned, $T %x)
  %result = call { $T, $T } @offlink.pair$F($T %real, $T %imaginary)
  ret { $T, $T } %result
}
