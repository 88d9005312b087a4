# The CPU target's image may call the host's libraries. A function that none of them defines is an error.

cat >main.c <<'EOF'
double FUNCTION(double);

int main(int n, char **v) {
  double x = 27 * n;
#pragma omp target map(x)
  x = FUNCTION(x);
  return x < 2.99 || x > 3.01;
}
EOF
ompcc -fno-builtin -DFUNCTION=cbrt main.c -o good.o
ompcc -fno-builtin -DFUNCTION=nowhere main.c -o bad.o

omplink good.o -lm -o app
./app
# libomptarget 23 leaves a temporary file, which `expect_error` would blame on offlink.
rm -f tmp/*

expect_error omplink bad.o -o out
expect_has "undefined device symbol \`nowhere\`" bad.o
