# With the file of `--dependency-file`, ninja and make do not link again until an input changes, even one that only the
# device link reads. The names have the characters that such a file must escape.
# FOR-EACH: LINKER bfd gold lld mold

# shellcheck disable=SC2016  # The dollar is part of the name.
odd='a b#c$d'
mkdir "$odd" 1 2

# The static kernels have one name, so the host linker gets an edited copy of the second object.
for value in 1 2; do
  cat >"$value/k.cpp" <<SOURCE
extern "C" __device__ long bias();
static __global__ void k(long *cell) { *cell = $value * bias(); }
long run$value() { return launch(k); }
SOURCE
  (cd "$value" && PLATFORM=hip compile_for k.cpp -o "../$odd/$value.o")
done
cat >main.cpp <<'SOURCE'
extern "C" int printf(const char *, ...);
long run1(), run2();
int main() { printf("%ld\n", run1() + run2()); }
SOURCE
clang++ -c main.cpp
echo 'long bias(void) { return 10; }' >bias.c
clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -mcode-object-version=5 -O2 -flto -nogpulib -c bias.c -o "$odd/bias.bc"

cat >link.sh <<SCRIPT
clang++ --offload-link '$B' -fuse-ld=$LINKER main.o '$odd'/[12].o -Wl,--offlink-device-lib='$odd'/bias.bc -o app \\
  -L'$OFFLINK_EMULATOR/rocm/lib' -lamdhip64 -Wl,--allow-shlib-undefined -Wl,--dependency-file,app.d
SCRIPT
printf '%s\n' 'rule link' '  command = sh link.sh' '  depfile = app.d' 'build app: link' >build.ninja
printf '%s\n' 'app:' $'\tsh link.sh' '-include app.d' >Makefile

ninja
PLATFORM=hip run run_on ./app
expect_output 30

expect_up_to_date() {
  run ninja -n
  expect_output 'ninja: no work to do.'
  make --no-builtin-rules --question app
}
expect_up_to_date

for input in main.o "$odd"/{1.o,2.o,bias.bc}; do
  touch --date=tomorrow "$input"
  run ninja -n
  expect_has 'sh link.sh'
  expect_status 1 make --no-builtin-rules --question app
  touch --date=yesterday "$input"
  expect_up_to_date
done
