# Each host linker strips or compresses the CPU target's image, and leaves the symbols that the runtime and reports read.
# FOR-EACH: LINKER bfd mold

# shellcheck source=llvm-tests/driver/support/smaller_programs.sh
source "$SUPPORT/smaller_programs.sh"
write_program
PLATFORM=cpu compile_for -g -fdebug-macro main.cpp

# check NAME OPTION...
check() {
  run omplink -fuse-ld="$LINKER" main.o "${@:2}" -o "$1"
  offlink extract "$1" -o "$1.image" >/dev/null
  run "./$1"
  expect_output '44 42 '
}

check stripped -Wl,--strip-all
expect_equal "$(debug_bytes stripped.image)" 0

check compressed -Wl,--compress-debug-sections=zlib-gabi
expect_equal "$(debug_compression compressed.image)" zlib

# mold's `--strip-debug` drops `.symtab` too, but a CPU's image is loaded through `.dynsym`.
expect_equal "$(loaded_contents stripped.image)" "$(loaded_contents compressed.image)"
expect_equal "$(symbols_in --dyn-syms stripped.image)" "$(symbols_in --dyn-syms compressed.image)"
run offlink report stripped
expect_has main
