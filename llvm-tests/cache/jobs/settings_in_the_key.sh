# Each option that affects the generated code changes a job's cache key, and the other options do not.

cudacc "$SUPPORT/kernels.cu" -o k.o

# A saved job's file is named after its key. Prints the names on one line.
keys_with() {
  run offlink link k.o --arch sm_80 "$@" --save-jobs jobs -o out
  basename --multiple jobs/*.job | paste -s
  expect -e "$(find jobs -name '*.job' -print -quit)"
  rm -r jobs
}

{
  keys_with
  keys_with -O1
  keys_with -g
  keys_with --emit bc
  keys_with --passes 'lto<O1>'
  keys_with --ptxas whole
  keys_with --ptxas-arg -maxrregcount=32
  keys_with --mllvm=-inline-threshold=1
  keys_with -Rpass=inline
} >keys
expect_equal "$(sort -u keys | wc -l)" 9

expect_equal "$(keys_with -j1 -v --stats --report out.json --cache off)" "$(keys_with)"
