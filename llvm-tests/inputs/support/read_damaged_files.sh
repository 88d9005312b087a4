# Gives offlink each file that bad_input.rs damaged. Prints the output of each run that neither succeeds nor fails with
# an ordinary error that names the file. Then lists the temporary files that were left.

ulimit -d 4000000 -t 20

# check_copies ORIGINAL ARGUMENT... runs offlink with the arguments on each damaged copy of the original.
check_copies() {
  local file status
  for file in damaged*-"$1"; do
    [[ -e $file ]] || echo "$1 has no damaged copy"
    status=0
    offlink "${@:2}" "$file" >log 2>&1 || status=$?
    if ((status == 0)); then
      continue
    fi
    if ((status != 1)) || ! grep -aqF "$file" log || grep -aq 'internal error' log; then
      echo "$file: $(cat log)"
    fi
  done
}

check_copies k.o link --arch sm_80 --emit ptx -o out
check_copies cubin.o link --arch sm_80 -o out
check_copies hip.o inspect
check_copies app report
ls -A tmp
