# Slurm's workers give the bytes, diagnostics and report of a local link, whether the link runs outside an allocation,
# inside one or inside a step. The time trace names the node of each job.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/cluster/support/slurm.sh
source "$SUPPORT/slurm.sh"

build_locally "$PLATFORM"
start_server slurm

link_into outside "$USE_ONLY_SLURM" -Wl,--wrapper-time-trace=trace.json \
  -Wl,--offlink-distributor-arg=--partition=all,--offlink-distributor-arg=--label

export -f link_into link_for
export B
salloc --quiet --nodes=3 --exclusive bash -ec "link_into inside $USE_ONLY_SLURM"
srun --nodes=1 --ntasks=1 --cpus-per-task=2 bash -ec "link_into in-a-step $USE_ONLY_SLURM"

for name in outside inside in-a-step; do
  expect_same_as_local "$name"
  expect_compiled_here 0 "$name"
  expect_no_warning "$name"
done
expect_program_is_right inside
expect_nothing_left

jq '[.traceEvents[] | select(.cat == "slice" or .cat == "piece") | .args.where]' trace.json >nodes.json
jq -e 'length > 0 and all(IN("n1", "n2", "n3"))' nodes.json
