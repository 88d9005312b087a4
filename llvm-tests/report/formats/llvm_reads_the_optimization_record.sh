# `-fsave-optimization-record` writes YAML that LLVM's tools read, and changes neither the program nor the diagnostics.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

print_two_kernels >"it's k.cu"
hipcc -gline-tables-only "it's k.cu" -o k.o
gpulink k.o -o plain

passes_in() {
  llvm-remarkutil yaml2bitstream "$1" -o bits
  llvm-remarkutil bitstream2yaml bits | sed -n 's/^Pass: *//p' | sort -u
}

run gpulink k.o -fsave-optimization-record -o app
expect_lacks remark
cmp plain app
run passes_in app.opt.yaml
expect_has inline kernel-resource-usage

gpulink k.o -foptimization-record-file=some.yaml -foptimization-record-passes=^inline -o app
run passes_in some.yaml
expect_output inline

offlink link k.o --arch gfx90a -fsave-optimization-record -o image
cmp image.opt.yaml app.opt.yaml
