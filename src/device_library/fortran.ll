; The functions of flang's runtime that its elemental math intrinsics call. `template.rs` explains the words that start
; with a dollar sign.

; On a host this prints the message and ends the program.
define void @_FortranAReportFatalUserError(ptr %message, ptr %file, i32 %line) {
  call void @llvm.trap()
  unreachable
}

; NEAREST raises IEEE flags through these two. Device code has no way to read the flags, so none is raised.
define i32 @_FortranAMapException(i32 %exceptions) {
  ret i32 0
}

define void @_FortranAferaiseexcept(i32 %exceptions) {
  ret void
}

define $T @_FortranAModReal$K($T %a, $T %p, ptr %file, i32 %line) {
entry:
  %is.zero = fcmp oeq $T %p, 0.0
  br i1 %is.zero, label %fail, label %divide
fail:
  call void @llvm.trap()
  unreachable
divide:
  %result = call $T @fmod$F($T %a, $T %p)
  ret $T %result
}

; MODULO has the sign of the divisor, and MOD that of the dividend.
define $T @_FortranAModuloReal$K($T %a, $T %p, ptr %file, i32 %line) {
  %mod = call $T @_FortranAModReal$K($T %a, $T %p, ptr %file, i32 %line)
  %signed = call $T @llvm.copysign.$S($T %mod, $T %p)
  %has.other.sign = fcmp one $T %signed, %mod
  %wrapped = fadd $T %mod, %p
  %result = select i1 %has.other.sign, $T %wrapped, $T %signed
  ret $T %result
}

define $T @_FortranAFraction$K($T %x) {
  %parts = call { $T, i32 } @llvm.frexp.$S.i32($T %x)
  %fraction = extractvalue { $T, i32 } %parts, 0
  %is.finite = call i1 @offlink.is_finite$F($T %x)
  %result = select i1 %is.finite, $T %fraction, $T $(nan)
  ret $T %result
}

define i32 @_FortranAExponent$K_4($T %x) {
  %exponent = call i32 @offlink.exponent$F($T %x)
  %is.finite = call i1 @offlink.is_finite$F($T %x)
  %result = select i1 %is.finite, i32 %exponent, i32 2147483647
  ret i32 %result
}

define i64 @_FortranAExponent$K_8($T %x) {
  %exponent = call i32 @offlink.exponent$F($T %x)
  %wide = sext i32 %exponent to i64
  %is.finite = call i1 @offlink.is_finite$F($T %x)
  %result = select i1 %is.finite, i64 %wide, i64 9223372036854775807
  ret i64 %result
}

define $T @_FortranAScale$K($T %x, i64 %n) {
  %result = call $T @scalbln$F($T %x, i64 %n)
  ret $T %result
}

define $T @_FortranASetExponent$K($T %x, i64 %n) {
  %fraction = call $T @_FortranAFraction$K($T %x)
  %result = call $T @scalbln$F($T %fraction, i64 %n)
  ret $T %result
}

define $T @_FortranARRSpacing$K($T %x) {
  %size = call $T @llvm.fabs.$S($T %x)
  %result = call $T @_FortranASetExponent$K($T %size, i64 $DIGITS)
  ret $T %result
}

; The spacing is never less than the smallest normal number, and is that at 0.
define $T @_FortranASpacing$K($T %x) {
  %exponent = call i32 @offlink.exponent$F($T %x)
  %of.last.digit = sub i32 %exponent, $DIGITS
  %raised = call i32 @llvm.smax.i32(i32 %of.last.digit, i32 $MIN_EXPONENT)
  %is.zero = fcmp oeq $T %x, 0.0
  %power = select i1 %is.zero, i32 $MIN_EXPONENT, i32 %raised
  %spacing = call $T @ldexp$F($T 1.0, i32 %power)
  %is.finite = call i1 @offlink.is_finite$F($T %x)
  %result = select i1 %is.finite, $T %spacing, $T $(nan)
  ret $T %result
}

define $T @_FortranANearest$K($T %x, i1 zeroext %is.upwards) {
  %towards = select i1 %is.upwards, $T $(inf), $T $(-inf)
  %result = call $T @nextafter$F($T %x, $T %towards)
  ret $T %result
}

define $T @_FortranAErfcScaled$K($T %x) {
  %result = call $T @offlink.erfcx$F($T %x)
  ret $T %result
}

define $T @_FortranAFPow$Ki($T %x, i32 %n) {
  %result = call $T @__powi$Xf2($T %x, i32 %n)
  ret $T %result
}

define $T @_FortranAFPow$Kk($T %x, i64 %n) {
  %result = call $T @offlink.power$F($T %x, i64 %n)
  ret $T %result
}

; Raises a complex number to an integer power by repeated squaring.
define { $T, $T } @_FortranA$Zpowk($T %x, $T %y, i64 %n) {
entry:
  %magnitude = call i64 @llvm.abs.i64(i64 %n, i1 false)
  br label %loop
loop:
  %bits = phi i64 [ %magnitude, %entry ], [ %higher.bits, %loop ]
  %a = phi $T [ %x, %entry ], [ %a.next, %loop ]
  %b = phi $T [ %y, %entry ], [ %b.next, %loop ]
  %so.far = phi { $T, $T } [ { $T 1.0, $T 0.0 }, %entry ], [ %power, %loop ]
  %c = extractvalue { $T, $T } %so.far, 0
  %d = extractvalue { $T, $T } %so.far, 1
  %multiplied = call { $T, $T } @__mul$Xc3($T %a, $T %b, $T %c, $T %d)
  %is.odd = trunc i64 %bits to i1
  %power = select i1 %is.odd, { $T, $T } %multiplied, { $T, $T } %so.far
  %squared = call { $T, $T } @__mul$Xc3($T %a, $T %b, $T %a, $T %b)
  %a.next = extractvalue { $T, $T } %squared, 0
  %b.next = extractvalue { $T, $T } %squared, 1
  %higher.bits = lshr i64 %bits, 1
  %is.done = icmp eq i64 %higher.bits, 0
  br i1 %is.done, label %done, label %loop
done:
  %is.negative = icmp slt i64 %n, 0
  br i1 %is.negative, label %invert, label %keep
invert:
  %real = extractvalue { $T, $T } %power, 0
  %imaginary = extractvalue { $T, $T } %power, 1
  %inverse = call { $T, $T } @__div$Xc3($T 1.0, $T 0.0, $T %real, $T %imaginary)
  ret { $T, $T } %inverse
keep:
  ret { $T, $T } %power
}

define { $T, $T } @_FortranA$Zpowi($T %x, $T %y, i32 %n) {
  %wide = sext i32 %n to i64
  %result = call { $T, $T } @_FortranA$Zpowk($T %x, $T %y, i64 %wide)
  ret { $T, $T } %result
}
