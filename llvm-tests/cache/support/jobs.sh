# Runs the jobs that `--save-jobs jobs` wrote.

# Runs each saved job in a directory of its own, with an empty environment and none of the link's objects, and checks
# that it gives the saved result. Prints how many jobs there were.
run_saved_jobs() {
  local job count=0
  mv jobs moved
  rm -f ./*.o
  for job in moved/*.job; do
    mkdir alone
    cp "$job" moved/*.blob alone
    run env -i --chdir=alone CUDA_PATH="$CUDA_PATH" "$OFFLINK" run-job "${job#moved/}" -o result
    expect_output ''
    cmp alone/result "${job%.job}.result" >&2
    rm -r alone
    count=$((count + 1))
  done
  echo "$count"
}
