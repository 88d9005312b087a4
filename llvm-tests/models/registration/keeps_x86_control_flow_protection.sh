# The registration object has the protections of `-fcf-protection` that the inputs have, in its note and in its code.
# One object without them would turn them off for the whole program. `-r` keeps Debian's unmarked C library out of the
# link.
# FOR-EACH: HOST_CODE no-lto lto

echo 'KERNEL k(int *p) { *p = 1; }' >k.hip

# check CF_PROTECTION FEATURES_IN_THE_NOTE LANDING_PADS
check() {
  hipcc -Xarch_host -fcf-protection="$1" -f"$HOST_CODE" k.hip
  offlink wrap --linker-path="$(command -v ld.lld)" -r k.o -o out --save-temps

  for object in out out.registration.o; do
    expect_equal "$(llvm-readelf -n "$object" | sed -n 's/.*x86 feature: //p')" "$2"
  done
  # The constructor and the `atexit` handler are called through pointers.
  run llvm-objdump -d --no-show-raw-insn out.registration.o
  expect_count "$3" endbr64
  if (($3 > 0)); then
    expect_equal "$(grep -A1 -E '<hip\.(un)?register>:' <<<"$OUTPUT" | grep -c endbr64)" 2
  fi
}

check full 'IBT, SHSTK' 2
check branch IBT 2
check return SHSTK 0
check none '' 0
