# A function gets the block labels of an earlier module's function that had the same address.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

skip_without_spirv

# Prints a module with that many small functions.
functions() { seq -f 'define spir_func i32 @f%g(i32 %%x) { br label %%next next: ret i32 %%x }' "$1"; }
functions 20 >first.ll
functions 30 >second.ll
one_process spirv64-unknown-unknown emit second.ll >alone.s

# The allocator reuses an address only in some rounds.
steps=()
for _ in {1..40}; do
  steps+=(discard first.ll emit second.ll)
  cat alone.s >>expected.s
done
one_process spirv64-unknown-unknown "${steps[@]}" >rounds.s
fault_unless cmp expected.s rounds.s
