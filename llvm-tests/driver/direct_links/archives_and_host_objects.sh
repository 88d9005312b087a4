# A program with archives and plain host objects links through the old HIP driver, and gives the same answers as with
# lld. The cache, the report and remarks all work there.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"

old_compile -fgpu-rdc "$FIXTURES"/programs/kernels/*.cpp
echo 'int unused;' >host.c
clang -c host.c
ar rc libparts.a second.o library.o
ar rc libhost.a host.o
link=(old_link -fgpu-rdc main.o first.o host.o libparts.a libhost.a)

peer "${link[@]}" -o control
run run_on ./control
expect_output 'ok 18 checks'

"${link[@]}" -o app
run run_on ./app
expect_output 'ok 18 checks'

OFFLINK_FLAGS+=' --offlink-report=report.json' run "${link[@]}" -Xoffload-linker --offlink-stats -o again
expect_equal "$(cache_misses)" 0
expect_lacks warning
expect_equal "$(kernels_of app)" "gfx90a: $(sliced_kernels report.json)"

run "${link[@]}" -Rpass-missed=inline -o again
expect_has '[-Rpass-missed=inline]'
