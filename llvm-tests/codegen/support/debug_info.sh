# Builds fixtures/debug-info, and lists what the DWARF of an image describes.

# Compiles the fixture for PLATFORM with the given flags, and links it with clang-linker-wrapper and with offlink.
# Both programs must print the same. Their device images are left in control.image and app.image.
# shellcheck disable=SC2120 # The arguments are optional.
build_debug_fixture() {
  local unit expected ptxas_options=()
  for unit in 1 2; do
    compile_for -DUNIT="$unit" -DADDEND=0 "$@" -I"$FIXTURES/generated" "$FIXTURES/debug-info/unit.cpp" -o "$unit.o"
  done

  # LLVM 22's driver does not tell clang-linker-wrapper's ptxas about full debug information, which it then refuses.
  if [[ $PLATFORM == cuda && $* == *-g* ]] && ((V > 19)); then
    ptxas_options=('-Wl,--device-compiler=-g,--device-compiler=-O0')
  fi
  run peer link_for "$@" "${ptxas_options[@]}" 1.o 2.o -o control
  run run_on ./control
  expected=$OUTPUT

  # Each kernel is a slice, and on a GPU each function is a piece.
  run link_for "$@" 1.o 2.o -Wl,--offlink-slice=kernel,--offlink-piece-size=1 -o app
  run run_on ./app
  expect_equal "$OUTPUT" "$expected"

  offlink extract app -o app.image
  offlink extract control -o control.image
}

# Prints a line for each debugging information entry of an image that has a name and is not only a declaration.
# Its tab-separated fields are the tag, the name, and `located` if the entry has an address or a value, or else `unlocated`.
list_debug_entries() {
  # llvm-dwarfdump fails on a cubin, whose relocations it does not know, after it has printed all entries.
  { llvm-dwarfdump --debug-info "$1" 2>/dev/null || true; } | awk -F '"' '
    function finish_entry() {
      if (name != "" && !is_declaration)
        print tag "\t" name "\t" (is_located ? "located" : "unlocated")
      name = ""
      is_named = is_declaration = is_located = 0
    }
    match($0, /DW_TAG_[A-Za-z_]*/) { finish_entry(); tag = substr($0, RSTART, RLENGTH) }
    /DW_AT_name|_specification|_abstract_origin/ && !is_named { name = $2; is_named = 1 }
    /DW_AT_declaration/ { is_declaration = 1 }
    /DW_AT_location|DW_AT_low_pc|DW_AT_const_value/ { is_located = 1 }
    END { finish_entry() }
  '
}

# count_entries_named NAME LIST: prints how many lines of a file from list_debug_entries have that name.
count_entries_named() {
  awk -F '\t' -v name="$1" '$2 == name' "$2" | wc -l
}
