# A report leaves out what a finished program or a CPU target cannot tell, and asking for that is an error.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

print_two_kernels >k.cu
cudacc k.cu
run gpulink k.o -Wl,--offlink-report=r.json -o app
expect_output ''

offlink report app --json >finished.json
expect_query finished.json 'kernel("caller").registers' "$(query r.json 'kernel("caller").registers')"
run query finished.json 'kernel("caller")'
expect_lacks spill calls remarks slice line mode null

ompcc "$FIXTURES"/example/*.c
omplink main.o physics.o -Wl,--offlink-report=r.json -o app
run cat r.json
expect_has 'main [line ' code_bytes
expect_lacks '"registers"' occupancy null

expect_error offlink diff r.json r.json --fail-on registers
expect_has 'no kernel has that figure'

expect_error offlink report k.o
expect_has k.o 'no compiled device code'

expect_error gpulink k.o -Wl,--offlink-report=r.pdf -o out
expect_has r.pdf '.json, .html or .txt'
