# OpenMP for a GPU needs the build for its own LLVM. If that build is missing or cannot start, the link goes to the
# wrapper of the clang that called, and the clang that this wrapper runs does not find offlink again.
# REQUIRES: llvm22
# FOR-EACH: VENDOR amd nvidia

export PLATFORM=openmp-$VENDOR
PATH=$(offlink_llvm 19)/bin:$PATH
mkdir bin
cp "$OFFLINK" bin/offlink
unset OFFLINK_FLAGS

cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
int main() {
  int value = 21;
#pragma omp target map(value)
  value *= 2;
  printf("%d\n", value);
}
EOF
compile_for main.cpp

warning='offlink: warning: no build for LLVM 19: running clang-linker-wrapper'
B='' COMPILER_PATH=$(bin/offlink prefix) run link_for main.o -o app
expect_output "$warning"
run run_on ./app
expect_output 42

echo 'int gone() { return 0; }' | clang -x c -shared - -o libgone.so
echo 'int gone(); int main() { return gone(); }' | clang -x c - -L. -lgone -o bin/offlink-19
rm libgone.so
B=-B$(bin/offlink prefix) run link_for main.o -o second
expect_has 'offlink-19 cannot start: libgone.so => not found' "$warning"
cmp app second
