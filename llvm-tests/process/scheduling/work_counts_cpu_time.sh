# `work` and `critical path` count the CPU time of the tools, and not the time in which a thread waits. The test compares
# them only with the kernel's own count of CPU time, which the load of the machine does not change.

# shellcheck source=llvm-tests/process/support/eight_kernels.sh
source "$SUPPORT/eight_kernels.sh"
# shellcheck source=llvm-tests/process/support/stand_ins.sh
source "$SUPPORT/stand_ins.sh"

# Prints the figure of the statistics that has this label.
figure() {
  sed -n "s/^offlink: $1: \(.*\) s$/\1/p" statistics
}

# With four threads on one core, each thread waits for most of the time.
cores=$(taskset -cp $$)
taskset -cp "${cores##*[ ,-]}" $$ >/dev/null
TIMEFORMAT='%3U + %3S'
{ time offlink link k.o --arch sm_80 --cache off --slice kernel -j 4 --stats -o out 2>statistics; } 2>cpu_time
expect_equal "$(jq -n "0 < $(figure work) and $(figure work) <= $(tail -n 1 cpu_time) + 0.005")" true
taskset -cp "${cores##* }" $$ >/dev/null

# Uses 0.3 s of CPU time before it runs the tool. Fields 14 and 15 of `stat` count that time in hundredths of a second.
busy_tool() {
  local fields
  while read -ra fields <"/proc/$$/stat" && ((fields[13] + fields[14] < 30)); do :; done
  real_tool "$@"
}
replace_tool ptxas busy_tool
replace_tool nvlink busy_tool
offlink link k.o --arch sm_80 --cache off --slice none --cuda-path toolkit --stats -o out 2>statistics
expect_equal "$(jq -n "0.6 <= $(figure 'critical path') and $(figure 'critical path') <= $(figure work)")" true
