# A link runs as many jobs at once as make's jobserver and its own `-j` allow, and no more.

# shellcheck source=llvm-tests/process/support/stand_ins.sh
source "$SUPPORT/stand_ins.sh"
# shellcheck source=llvm-tests/process/support/eight_kernels.sh
source "$SUPPORT/eight_kernels.sh"

# Records how many copies of itself are running. None ends until ALLOWED copies have run at once.
count_copies() {
  touch "$SANDBOX/running/$$"
  local copies=("$SANDBOX"/running/*)
  echo "${#copies[@]}" >>"$SANDBOX/counts"
  wait_until grep -qx "$ALLOWED" "$SANDBOX/counts"
  # A link that ignores the limit gets time to start one copy too many. A correct link passes with any delay.
  sleep 0.2
  rm "$SANDBOX/running/$$"
  real_tool "$@"
}
replace_tool ptxas count_copies
mkdir running

link=(link k.o --arch sm_80 --slice kernel --cache off --cuda-path toolkit -o image)

printf 'all:\n\t+@%s\n' "$OFFLINK ${link[*]} -j 8" >Makefile
ALLOWED=3 run make -j3
expect_output ''
expect_equal "$(sort -n counts | tail -n 1)" 3

rm counts
ALLOWED=1 run offlink "${link[@]}" -j 1
expect_output ''
expect_equal "$(sort -n counts | tail -n 1)" 1
