# A compile keeps its kernels for a Windows host and for target IDs with two features, and keeps the remarks of its
# device link beside those of its compiles.
# REQUIRES: llvm23+

# shellcheck source=llvm-tests/driver/support/plain_hip.sh
source "$SUPPORT/plain_hip.sh"
flags=(-O2 -include "$FIXTURES/runtime/gpu.h")
echo 'KERNEL k(int *p) { *p = 1; }' >k.hip

expect_same_kernels k.hip "${flags[@]}" --offload-arch=gfx942:sramecc+:xnack- --offload-arch=gfx908:sramecc-:xnack+

for host in x86_64-pc-windows-msvc x86_64-w64-mingw32 aarch64-linux-gnu; do
  run plain_compile k.hip "${flags[@]}" --target="$host" -o k.o
  expect_output ''
  llvm-objcopy --dump-section=.hip_fatbin=k.bundle k.o
  expect_equal "$(kernels_of k.bundle)" 'gfx90a: k'
  expect ! -e a.exe
done

plain_compile k.hip "${flags[@]}" -foptimization-record-file=record.yaml
expect -e record.yaml
grep -q kernel-resource-usage record.yaml.opt.ld.yaml
