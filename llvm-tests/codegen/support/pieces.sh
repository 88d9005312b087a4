# Checks on links that may cut an optimized slice into pieces, whose code is generated separately.

# As values of --piece-size, the first makes each function a piece, and the second is more than any test's program has.
export FINEST=1 UNCUT=1000000

# Prints `cut` if the verbose log in OUTPUT shows that a slice was cut into pieces, and `uncut` if not.
cut_or_uncut() {
  if grep -q ' pieces$' <<<"$OUTPUT"; then
    echo cut
  else
    echo uncut
  fi
}

# expect_app_prints LINE: ./app prints that line on PLATFORM, and nothing else.
expect_app_prints() {
  run run_on ./app
  expect_output "$1"
}

# expect_registers_near IMAGE KERNEL LIMIT: a cubin's kernel uses at most LIMIT registers, and at most 8 fewer.
expect_registers_near() {
  local registers
  OUTPUT=$(cuobjdump -res-usage "$1" | grep -A1 "Function $2")
  registers=$(number_after REG:)
  expect "$registers" -le "$3"
  expect "$registers" -ge $(($3 - 8))
}
