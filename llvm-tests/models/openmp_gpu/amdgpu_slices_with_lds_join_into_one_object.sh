# With `--emit obj`, AMD slices that each use the device runtime's LDS join into one object, and each kernel keeps its
# LDS.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

cp "$FIXTURES/example/main.c" a.c
sed s/main/other/ a.c >b.c
ARCH=gfx90a openmp_clang -x c -c a.c b.c "$FIXTURES/example/physics.c"
offlink link ./*.o --device-lib "$(device_runtime gfx90a)" --arch gfx90a --emit obj -o joined

run llvm-readelf --notes joined
expect_count 2 .symbol:
expect_lacks '.group_segment_fixed_size: 0'
