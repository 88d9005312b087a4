# A kit from scripts/gpu-kit can be moved, holds the libraries that it needs, and runs each of its programs, here on
# the emulated sm_80. It reports a program that crashes, miscounts or warns.

programs=(cuda)
if has_device_runtime; then
  programs+=(openmp)
fi
"$ROOT/scripts/gpu-kit" --offlink "$OFFLINK" --arch sm_80 kit "${programs[@]}"
mv kit moved

# Beside the kit's own libraries there is only a driver, which has no libcuda.so. The real libcudart cannot run on it.
mkdir driver
for name in libcuda.so.1 libcudart.so.12; do
  ln -s "$OFFLINK_EMULATOR/nvidia/libcudart.so.12" "driver/$name"
done
run_kit() { LD_LIBRARY_PATH=$PWD/driver moved/run; }

# Compares the arguments with the name and the verdict on each line of OUTPUT that ends in a time.
expect_verdicts() {
  expect_equal "$(awk '/ ms$/ { print $1, $2 }' <<<"$OUTPUT")" "$(printf '%s\n' "$@")"
}

verdicts=()
for program in "${programs[@]}"; do
  verdicts+=("$program".{offlink,offlink-whole,peer}' ok')
done
run run_kit
expect_verdicts "${verdicts[@]}"

# The system provides the libraries that ldd finds at an absolute path.
LD_LIBRARY_PATH=moved/lib ldd moved/bin/* | awk '$3 ~ /^\// { print $1 }' | sort -u >system_libraries
while read -r library; do
  [[ $library =~ ^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so ]] || fail "the kit lacks $library"
done <system_libraries

write_program() {
  printf '#!/bin/sh\n%s\n' "$2" >"moved/bin/$1"
  chmod +x "moved/bin/$1"
}
rm moved/bin/*
write_program crashes 'echo ok; exit 3'
write_program miscounts 'echo FAIL: 1 of 2 checks'
write_program passes 'echo ok'
write_program warns 'echo ok; echo no such variable >&2'

expect_status 1 run_kit
expect_verdicts 'crashes WRONG' 'miscounts WRONG' 'passes ok' 'warns WRONG'
expect_has 'status 3' 'FAIL: 1 of 2 checks' 'no such variable' '3 of 4 programs are wrong'
