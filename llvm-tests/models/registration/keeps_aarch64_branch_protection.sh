# The registration object has the protections of `-mbranch-protection` that the inputs have, in its note and in its
# code.
# FOR-EACH: HOST_CODE no-lto lto

echo 'KERNEL k(int *p) { *p = 1; }' >k.hip

# check BRANCH_PROTECTION FEATURES_IN_THE_NOTE FIRST_INSTRUCTION
check() {
  hipcc --target=aarch64-linux-gnu -Xarch_host -mbranch-protection="$1" -f"$HOST_CODE" k.hip
  offlink wrap --linker-path="$(command -v ld.lld)" --host-triple=aarch64-linux-gnu -r k.o -o out --save-temps

  for object in out out.registration.o; do
    expect_equal "$(llvm-readelf -n "$object" | sed -n 's/.*aarch64 feature: //p')" "$2"
  done
  # The constructor and the `atexit` handler are called through pointers. `paciasp` is a landing pad too.
  run llvm-objdump -d --no-show-raw-insn --mattr=+v8.5a out.registration.o
  expect_equal "$(grep -A1 -E '<hip\.(un)?register>:' <<<"$OUTPUT" | grep -cE "$3")" 2
}

check bti+pac-ret+gcs 'BTI, PAC, GCS' paciasp
check bti BTI 'bti\s+c'
check pac-ret PAC paciasp
check none '' 'sub|st[rp]'
expect_lacks bti paciasp
