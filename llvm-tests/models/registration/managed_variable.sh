# A HIP managed variable is registered with its initial value. With LLVM 19, a static one is an error that names it.

cat >k.cu <<'EOF'
STORAGE __managed__ int shared = 42;
KERNEL k() { ++shared; }
int main() { return shared != 42; }
EOF

hipcc -DSTORAGE= k.cu
gpulink k.o -o app
run ./app
expect_has 'hip managed shared value=42 size=4'

hipcc -DSTORAGE=static k.cu
if ((V == 19)); then
  expect_error gpulink k.o -o out
  expect_has k.o "managed variable \`shared\`"
else
  gpulink k.o -o out
  run ./out
  expect_has value=42
fi
