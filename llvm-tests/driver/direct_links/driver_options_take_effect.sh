# The old HIP driver's options take effect: the target ID, the optimization level, the optimization record and the
# options for the device linker. A reproducer of such a link gives the same image.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"
write_two_kernels >k.cpp
flags=(-fgpu-rdc --no-offload-arch=all --offload-arch=gfx90a:xnack+)
old_compile "${flags[@]}" k.cpp

run old_link "${flags[@]}" -O3 -foffload-lto=thin k.o -o app \
  -fsave-optimization-record -foptimization-record-file=record.yaml \
  -Xoffload-linker --wrapper-verbose -Xoffload-linker -Map -Xoffload-linker device.map \
  -Xoffload-linker --offlink-reproduce=case.tar
expect_has 'lto<O3>'
expect_lacks warning

run offlink extract app -o app.image
expect_lacks warning
run llvm-readelf --notes app.image
expect_has -gfx90a:xnack+
expect_lacks warning

run cat record.yaml* device.map
expect_has '--- !' multiply.kd
expect_lacks warning

tar xf case.tar
case/replay.sh -o "$PWD/replayed"
cmp replayed app.image
