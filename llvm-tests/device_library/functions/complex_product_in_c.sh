# A target region in C multiplies complex numbers and calls libm without any header, at each level of optimization.
# REQUIRES: openmp-gpu
# FOR-EACH: PLATFORM openmp-amd openmp-nvidia

cat >main.c <<'EOF'
int printf(const char *, ...);
int main(int count, char **arguments) {
  double _Complex product = __builtin_complex(1., 2.), by = __builtin_complex(3., 4.);
  float _Complex quotient = __builtin_complex(-5.f, 10.f);
  double power = count;
#pragma omp target map(tofrom: product, quotient, power) map(to: by)
  {
    product *= by;
    quotient /= (float _Complex)by;
    power = __builtin_exp(power);
  }
  printf("%g %g, %g %g, %g\n", __real__ product, __imag__ product, __real__ quotient, __imag__ quotient, power);
}
EOF
for flags in '-O2' '-O0 -g' '-O2 -ffast-math'; do
  # shellcheck disable=SC2086
  compile_for -x c $flags main.c
  run link_for main.o -lm -o app
  expect_output ''
  run run_on ./app
  expect_output '-5 10, 1 2, 2.71828'
done
