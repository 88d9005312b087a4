# A warning or an error of ptxas for one kernel of a batch has the names and line numbers of that kernel's own PTX.

# shellcheck source=llvm-tests/codegen/support/ptxas_batches.sh
source "$SUPPORT/ptxas_batches.sh"
export ARCH=sm_80
for number in {1..24}; do
  echo "KERNEL plain$number(int *x) { *x += $number; }"
done >plain.cu
echo 'KERNEL __attribute__((launch_bounds(1024, 8))) crowded(int *x) { *x = 1; }
      KERNEL __attribute__((launch_bounds(1024, 8))) packed(int *x) { *x = 2; }' >warns.cu
echo 'KERNEL faulty(int *x) { asm volatile("add.s32 %0, %0;" : "+r"(*x)); }' >fails.cu
cudacc plain.cu warns.cu fails.cu

NO_BATCHES=1 run link_counting_runs warned_alone plain.o warns.o
expected=$OUTPUT
# offlink soon stops trying batches if they keep failing.
expect_equal "$(batch_runs)" 2
run link_counting_runs warned plain.o warns.o
expect_count 1 'entry crowded is out of range'
expect_count 1 'entry packed is out of range'
expect_equal "$OUTPUT" "$expected"
expect "$(batch_runs)" -gt 0
cmp warned/image warned_alone/image

expect_error link_counting_runs failed_alone fails.o
expected=$(grep -o 'slice.ptx, line.*' <<<"$OUTPUT")
expect_error link_counting_runs failed plain.o fails.o
expect_has faulty "$expected"
expect_lacks plain1 offlinkmember
expect "$(batch_runs)" -gt 0
