# The report of a compile has that file's kernels. A command that also links runs offlink twice, and its report has the
# kernels of the whole program.
# REQUIRES: llvm23+

# shellcheck source=llvm-tests/driver/support/plain_hip.sh
source "$SUPPORT/plain_hip.sh"
flags=(-O2 -include "$FIXTURES/runtime/launch.h")
echo 'KERNEL first(long *cell) { *cell = 1; }' >first.hip
echo 'KERNEL second(long *cell) { *cell = 2; } int main() {}' >second.hip

reported_kernels() { jq -r '[.targets[].kernels[].symbol] | sort | join(" ")' "$1"; }

plain_compile "${flags[@]}" first.hip -Xoffload-linker --offlink-report=first.json
expect_equal "$(reported_kernels first.json)" first

OFFLINK_FLAGS+=' --offlink-report=app.json' plain_link "$B" -w -nogpuinc -nogpulib -no-hip-rt --offload-arch=gfx90a \
  "${flags[@]}" first.hip second.hip -o app
expect_equal "$(reported_kernels app.json)" 'first second'
