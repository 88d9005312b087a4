# Line tables name their source file, but hold no modification time or checksum that a cache hit could leave stale.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

file='sub directory/k.cpp'
mkdir 'sub directory'
cp "$SUPPORT/two_kernels.cpp" "$file"
compile_and_relink "$file" -gline-tables-only

seq -f '// %g' 5000 >>"$file"
touch -d 2001-01-01 "$file"
compile_and_relink "$file" -gline-tables-only
expect_equal "$(cache_misses)" 0

# llvm-dwarfdump fails on a cubin's relocations, after it has printed the table.
offlink extract app -o app.image
try llvm-dwarfdump --debug-line app.image
expect_has 'k.cpp"' "\"$SANDBOX"
expect_lacks md5_checksum
expect_equal "$(awk '/mod_time/ && !/0x00000000$/' <<<"$OUTPUT")" ''
