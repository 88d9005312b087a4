# clang 23 passes -fprofile-generate and -fsanitize= on for the CPU target. They give no warning, since the image is
# linked with the host's runtimes.

cat >main.c <<'EOF'
int printf(const char *, ...);
int main(int count, char **words) {
#pragma omp target map(count)
  count += 41;
  printf("%d\n", count);
}
EOF
flags=(-fprofile-generate -fsanitize=undefined)
ompcc -w "${flags[@]}" main.c
run omplink "${flags[@]}" "${flags[@]/#/-Wl,--device-compiler=x86_64-pc-linux-gnu=}" main.o -o app
expect_output ''
run ./app
expect_output 42
