# Links each damaged*.bc, for bad_input.rs. Prints `linked`, or else the exit status and the number of errors that name
# the file. Then lists the temporary files that were left.

ulimit -v 8000000
for file in damaged*.bc; do
  if offlink link "$file" --arch sm_80 --emit ptx -o out 2>log; then
    echo linked
  else
    echo "$? $(grep -c "^offlink: error: .*$file" log)"
  fi
done
ls -A tmp
