# A link is not passed on if the program would lack the effect of one of offlink's options. The warning names each
# output that the real program will not write, and an earlier link's report is removed.

# shellcheck source=llvm-tests/driver/support/pass_on.sh
source "$SUPPORT/pass_on.sh"
echo 'KERNEL k(int *p) { *p = 1; }' >k.hip
hipcc k.hip
reports=(plain.json '{output}.json' 'reports/{output}.json')
reports=("${reports[@]/#/-Wl,--offlink-report=}")
gpulink -shared k.o "${reports[@]}" -o other.so
gpulink -shared k.o "${reports[@]}" -o lib.so

make_newer k.o
install_newer clang-linker-wrapper

for option in --offlink-device-lib=lib.bc --offlink-passes=instcombine --offlink-pass-plugin=plugin.so; do
  expect_error gpulink -shared k.o -Wl,"$option" -o out
  expect_has 'k.o: the bitcode is too new' "it would lose $option"
  expect_error gpulink -shared k.o -Xoffload-linker "$option" -o out
  expect_has "it would lose $option"
done
OFFLINK_FLAGS=--opt-level=O1 expect_error gpulink -shared k.o -o out
expect_has 'it would lose --opt-level=O1'
expect_error gpulink -shared k.o -Wl,--offlink-misspelled -o out
expect_has 'unknown option --offlink-misspelled'
expect ! -e received

run gpulink -shared k.o "${reports[@]}" -Wl,--offlink-why=k -o lib.so
expect_count 1 warning
expect_has "$WARNING clang-linker-wrapper" 'no output for --offlink-report=plain.json' --offlink-why=k
expect_equal "$(find . -name '*.json' -not -path './cache/*' | sort | xargs)" './other.so.json ./reports/other.so.json'
expect_equal "$(kernels_of lib.so)" 'gfx90a: k'
