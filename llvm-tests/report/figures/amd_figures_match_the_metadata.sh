# On each AMD architecture, a report's figures agree with the code object's metadata and with LLVM's occupancy.
# FOR-EACH: ARCH gfx906 gfx908 gfx90a gfx942 gfx1010 gfx1030 gfx1100 gfx1102

hipcc "$FIXTURES/report/shapes.cu"
run offlink link shapes.o --arch "$ARCH" -Rpass-analysis=kernel-resource-usage --report r.json -o image
expect_equal "$(jq '.targets[0].kernels | length' r.json)" 25

"$SUPPORT/check_figures.py" remarks r.json <<<"$OUTPUT"
llvm-readelf --notes image | "$SUPPORT/check_figures.py" metadata r.json
