# A member that only device code needs is extracted too. `--offlink-why` says whether host or device code needed it.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"
echo 'DEVICE void absent() {}' >absent.cu
hipcc absent.cu
ar rcs libdev.a absent.o

run gpulink libdev.a main.o idle.o a.o libb.a -Wl,--offlink-why=absent,--offlink-why=kb -o app
expect_has "\`absent\` comes from libdev.a(absent.o), which is linked because the device code of idle.o needs \`absent\`"
expect_has "\`kb\` comes from libb.a(b.o), which is linked because the host code of a.o needs \`b\`"
