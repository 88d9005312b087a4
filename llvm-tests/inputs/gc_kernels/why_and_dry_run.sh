# `--offlink-why` gives the chain of references to a kernel or says that it is dropped. A dry run, a report and a
# reproducer see the same kernels as the link.

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
echo 'USER(unused) USER(used) int main() { used(); }' >k.cu
compile_users k.cu
echo '{ local: *; };' >version.map

run gpulink k.o -Wl,--gc-sections,--offlink-why=used_k,--offlink-why=unused_k,--offlink-stats -o app
expect_has "kernel \`unused_k\` is dropped" "kernel \`used_k\` stays, because host code can launch it:"
# shellcheck disable=SC2016 # The backquotes are text.
expect_has 'Scrt1.o is the entry point
>>> and leads to `main` in k.o
>>> and leads to `used` in k.o
>>> and leads to `used_k` in k.o' 'unused kernels: 1'
[[ ${OUTPUT##*$'\n'} == 'offlink: slices: '* ]] || fail "the line of slices is not the last: $OUTPUT"

run gpulink k.o -Wl,--gc-sections,--dry-run -o none
expect_has "drops the unused \`unused_k\`"

run gpulink k.o -rdynamic -o app \
  -Wl,--gc-sections,--version-script=version.map,--offlink-report=report.json,--offlink-reproduce=case.tar
expect_equal "$(jq -r '.targets[].kernels[].symbol' report.json)" used_k
rm version.map
tar xf case.tar
run case/replay.sh --offlink-stats
expect_has 'unused kernels: 1'
