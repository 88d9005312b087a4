# An offload container of a newer version is not called damaged, and its link goes to the wrapper beside clang.

# shellcheck source=llvm-tests/driver/support/pass_on.sh
source "$SUPPORT/pass_on.sh"
echo 'KERNEL k(int *p) { *p = 1; }' >k.hip
hipcc k.hip
python3 - <<'EOF'
data = bytearray(open("k.o", "rb").read())
data[data.index(b"\x10\xff\x10\xad") + 4] = 3
open("k.o", "wb").write(data)
EOF

expect_error offlink inspect k.o
expect_has 'k.o: its offload container is too new'
expect_lacks damaged

# This wrapper cannot read the container either, so it has the last word.
expect_status 1 gpulink -shared k.o -o out
expect_has 'offlink: warning: no build for LLVM' 'running clang-linker-wrapper' "clang-linker-wrapper: error"
expect_lacks 'offlink: error' damaged
