# `offlink diff` shows a remark that came or went, and not one that only moved to another line.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

build() {
  cudacc -gline-tables-only k.cu
  offlink link k.o --arch sm_80 --report "$1.json" -o "$1"
}

print_two_kernels >k.cu
build first
sed -i '1s/^/\n/' k.cu
build moved
sed -i 's/__attribute__((noinline))//' k.cu
build inlined

run offlink diff first.json moved.json
expect_output 'Kernels: 2 the same'
run offlink diff first.json moved
expect_output 'Kernels: 2 the same' 'not known: some spills of 2 kernels, which a report lacks'

run offlink diff moved.json inlined.json
expect_has 'better: caller' "gone remark: k.cu:3: '_Z3fari' not inlined"
