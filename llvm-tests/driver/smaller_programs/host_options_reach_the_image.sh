# `-s`, `-S` and `-gz` on the link strip or compress the image's debug sections. The program still runs, its kernels have
# the same code and come from the cache, and the link's report keeps its source lines. A cubin is never compressed.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/driver/support/smaller_programs.sh
source "$SUPPORT/smaller_programs.sh"
write_program
# Optimized code for NVIDIA has line tables at most. For the other targets, macros add enough to be worth compressing.
case $PLATFORM in
  cuda | openmp-nvidia) compile_for -gline-tables-only main.cpp ;;
  *) compile_for -g -fdebug-macro main.cpp ;;
esac

run peer link_for main.o -o control
run run_on ./control
expect_output '44 42 '

# link_as NAME OPTION...: links a program, and leaves its image in NAME.image and its kernels' lines in NAME.lines.
link_as() {
  run link_for main.o "${@:2}" -Wl,--offlink-stats,--offlink-report=report.json -o "$1"
  expect_lacks warning
  offlink extract "$1" -o "$1.image" >/dev/null
  jq -c '[.targets[].kernels[] | [.file, .line]]' report.json >"$1.lines"
}

# check NAME OPTION...: links another program, which must differ from `plain` in nothing but debug sections.
check() {
  link_as "$@"
  expect_equal "$(cache_misses)" 0
  expect_same_code plain.image "$1.image"
  cmp plain.lines "$1.lines"
}

link_as plain
expect "$(debug_bytes plain.image)" -gt 0
run jq 'length == 2 and all(.[0] != null and .[1] > 0)' plain.lines
expect_output true

check stripped -s
expect_equal "$(debug_bytes stripped.image)" 0
expect "$(wc -c <stripped.image)" -lt "$(wc -c <plain.image)"
run run_on ./stripped
expect_output '44 42 '
expect_equal "$(kernels_of stripped)" "$(kernels_of plain)"

check zlib -gz
if [[ $PLATFORM == cuda || $PLATFORM == openmp-nvidia ]]; then
  cmp plain.image zlib.image
  exit
fi
expect_equal "$(debug_compression zlib.image)" zlib

check zstd -gz -Wl,--compress-debug-sections,zstd
expect_equal "$(debug_compression zstd.image)" zstd
for program in zlib zstd; do
  expect "$(wc -c <$program.image)" -lt "$(wc -c <plain.image)"
  expect_equal "$(llvm-dwarfdump --debug-info - <$program.image)" "$(llvm-dwarfdump --debug-info - <plain.image)"
  run run_on ./$program
  expect_output '44 42 '
done

link_as undone -gz -Wl,--compress-debug-sections=none
cmp plain.image undone.image
