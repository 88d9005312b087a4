# A library like RCCL is optimized as shards by default. Its kernels have the occupancy and the stack of
# clang-linker-wrapper's, and their code is at most 2% larger and executes at most 2% more instructions.
# FOR-EACH: SHAPE collectives collectives-direct
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/shapes.sh
source "$SUPPORT/shapes.sh"
# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
compile_shape "$SHAPE" --size 16

peer link_for ./*.o -o control
run link_for ./*.o -Wl,--wrapper-verbose -o app
expect_sharded

control_count=$(executed_instructions control)
expect "$control_count" -gt 10000
expect "$(executed_instructions app)" -le $((control_count * 102 / 100))

# Prints the bytes of all functions in the device image of the program $1.
code_bytes() {
  offlink extract "$1" -o "$1.image"
  llvm-readelf --syms --elf-output-style=JSON "$1.image" | jq '[.[0].Symbols[].Symbol | select(.Type.Name == "Function").Size] | add'
}
expect "$(code_bytes app)" -le $(($(code_bytes control) * 102 / 100))

# For AMD, clang-linker-wrapper's kernel declares no stack for an indirect call.
limits=occupancy,stack
if [[ $SHAPE == collectives && $PLATFORM == hip ]]; then limits=occupancy; fi
offlink diff control app --fail-on "$limits"
