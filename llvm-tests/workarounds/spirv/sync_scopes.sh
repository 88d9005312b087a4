# The backend takes the IDs that synchronization scopes have in its first context to hold in all others.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

skip_without_spirv

# Prints a function with a fence for each of two scopes. A context numbers scopes in the order in which it meets them.
fences() {
  echo "define spir_func void @fences() { fence syncscope(\"$1\") acquire fence syncscope(\"$2\") release ret void }"
}
fences workgroup device >first.ll
fences device workgroup >second.ll
one_process spirv64-unknown-unknown emit second.ll >alone.s
one_process spirv64-unknown-unknown discard first.ll emit second.ll >after.s
fault_unless cmp alone.s after.s
