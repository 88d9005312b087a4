# A job in which ptxas fails or LLVM crashes gives the messages of a local link, also with Slurm or a remote cache.

# shellcheck source=llvm-tests/cluster/support/servers.sh
source "$SUPPORT/servers.sh"

PLATFORM=cuda compile_for "$FIXTURES"/programs/kernels/*.cpp
cat >crash.cu <<'EOF'
extern "C" __device__ int unknown() asm("llvm.amdgcn.workitem.id.x");
KERNEL k(int *p) { *p = unknown(); }
EOF
cudacc crash.cu -o crash.obj
start_server slurm

# Runs a link that must fail, and leaves the start of each of offlink's own messages in OUTPUT.
link_and_fail() {
  try "$OFFLINK" link --arch sm_80 -o out "$@"
  expect "$STATUS" -ne 0
  OUTPUT=$(grep '^offlink: ' <<<"$OUTPUT" | cut -c -100)
}

# expect_same_failure TEXT ARGUMENT...
expect_same_failure() {
  link_and_fail "${@:2}"
  expect_has "$1"
  local local_messages=$OUTPUT

  link_and_fail "${@:2}" --distributor slurm --distribute-all
  expect_output "$local_messages"

  link_and_fail "${@:2}" --remote-cache "file://$PWD/store"
  expect_output "$local_messages"
}

expect_same_failure 'ptxas failed' ./*.o --ptxas-arg=--nonsense
expect_same_failure "kernel \`k\`" crash.obj
