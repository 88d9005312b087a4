# Each argument of --device-compiler takes effect, is known to leave the code as it is, or is named in a warning.

cat >k.hip <<'EOF'
KERNEL k(float *__restrict p, float *__restrict q) { p[0] += q[0], p[1] += q[1]; }
EOF
# The macros make the debug information large enough that lld finds it worth compressing.
hipcc -g -fdebug-macro -fno-slp-vectorize k.hip

link_with() {
  run gpulink -shared k.o "${@/#/-Wl,--device-compiler=amdgcn-amd-amdhsa=}" -o lib.so
}
# Runs a tool on the image in lib.so.
look_with() {
  run "$@" "$(offlink extract lib.so -o images)"
}

link_with -O2 -flto=full -flto-partitions=8 -g -gsplit-dwarf -gcolumn-info -mcode-object-version=5 -ftime-trace -Wall \
  -save-temps=cwd -fsanitize-trap=all -fno-sanitize=vptr -ffile-compilation-dir=. -fcoverage-mapping -fslp-vectorize \
  --hip-path=/usr
expect_output ''
look_with llvm-objdump -d
expect_has v_pk_add_f32

link_with -fno-slp-vectorize -gz=zlib
expect_output ''
look_with llvm-objdump -d
expect_has v_add_f32
expect_lacks v_pk_add_f32
look_with llvm-readobj --sections
expect_has SHF_COMPRESSED

OFFLINK_FLAGS+=' --wrapper-verbose' link_with --hipstdpar
expect_has '-amdgpu-enable-hipstdpar needs the whole program'

for option in -fprofile-generate -fprofile-instr-generate=x -fsanitize=undefined -ftime-report -ffuture; do
  link_with "$option"
  expect_has "warning: $option is ignored"
done
