# What the tests of stripped and compressed programs share.

# Writes main.cpp, a program for any platform whose device code has a call and a variable. The program prints "44 42 ".
write_program() {
  cp "$FIXTURES/slicing/common.h" .
  cat >main.cpp <<'EOF'
#include "common.h"
BEGIN_DEVICE
D int table[4] = {40, 41, 42, 43};
NOINLINE D int next(int index) { return table[index]++; }
END_DEVICE

int main() {
  SHOW(ON_DEVICE(next(3) + 1));
  SHOW(ON_DEVICE(next(2)));
}
EOF
}

# section_field IMAGE NAME FIELD: prints that field of each section whose name matches the regular expression.
section_field() {
  llvm-readobj --elf-output-style=JSON --sections "$1" |
    jq -c --arg name "$2" ".[].Sections[].Section | select(.Name.Name | test(\$name)) | $3"
}

# Prints the number of bytes of debug information in an image. A cubin has `.debug_frame` even without any.
debug_bytes() {
  section_field "$1" 'debug_(?!frame)' .Size | jq -s 'add // 0'
}

# Prints zlib, zstd or none: how the `.debug_info` of an image is compressed.
debug_compression() {
  local offset is_compressed
  offset=$(section_field "$1" '^\.debug_info$' .Offset)
  is_compressed=$(section_field "$1" '^\.debug_info$' 'any(.Flags.Flags[]; .Name == "SHF_COMPRESSED")')
  case $is_compressed,$(od -An -tu4 -j"$offset" -N4 "$1" | tr -d ' ') in
    false,*) echo none ;;
    true,1) echo zlib ;;
    true,2) echo zstd ;;
  esac
}

# expect_same_code IMAGE OTHER: both have the same code, data and notes, and the same functions and variables.
expect_same_code() {
  expect_equal "$(loaded_contents "$2")" "$(loaded_contents "$1")"
  expect_equal "$(symbols_in --symbols "$2")" "$(symbols_in --symbols "$1")"
  expect_equal "$(section_field "$2" '^\.symtab$' .Name.Name)" '".symtab"'
}

# symbols_in --symbols|--dyn-syms IMAGE: prints functions and variables without their indices, which a strip may change.
symbols_in() {
  llvm-readelf --wide "$1" "$2" | awk '$4 == "FUNC" || $4 == "OBJECT" { print $2, $3, $4, $5, $NF }'
}

loaded_contents() {
  local sections
  mapfile -t sections < <(section_field "$1" '^\.(text|rodata|data$|note$|nv\.(info|global|constant))' .Name.Name | jq -r .)
  [[ ${sections[*]} == *.text* ]] || fail "$1 has no code"
  llvm-readelf "${sections[@]/#/--hex-dump=}" - <"$1"
}
