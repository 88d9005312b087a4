# The JSON report gives each kernel its source location, and only the calls and remarks of the code that it reaches.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

print_two_kernels >k.cu
cudacc -gline-tables-only k.cu
run gpulink k.o -Wl,--offlink-report=r.json -o app
expect_output ''

expect_query r.json 'kernel("caller") | [.file, .line, .slice.kernels]' '["k.cu",2,2]'
expect_query r.json 'kernel("caller").calls[0] | [.name, .line]' '["far(int)",2]'
expect_query r.json 'kernel("caller").remarks[0] | [.kind, .pass, .name]' '["missed","inline","NeverInline"]'
expect_query r.json 'kernel("caller").remarks[0].arguments[1] | [.key, .line]' '["Callee",1]'
expect_query r.json 'kernel("loner") | [.calls, .remarks]' '[[],[]]'
