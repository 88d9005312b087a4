# docs/environment.md lists each OFFLINK_ variable that offlink reads.

# offlink sets these itself, for its own child processes or when it is built.
internal='OFFLINK_(HANDED_OVER|PASSED_TO|RUN_LOG|LLVM_MAJOR|LLVM_PREFIX)'
mapfile -t variables < <(grep -rohE '"OFFLINK_[A-Z_]+' "$ROOT/src" "$ROOT/build.rs" | tr -d '"' | grep -vxE "$internal" | sort -u)
expect "${#variables[@]}" -gt 5

run cat "$ROOT/docs/environment.md"
for variable in "${variables[@]}"; do
  expect_has "\`$variable\`"
done
