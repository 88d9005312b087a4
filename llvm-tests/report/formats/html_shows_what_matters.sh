# In a window of 1280 by 800, the HTML pages draw what a reader has asked for where the reader can see it. This script
# writes the pages, and screen.cjs checks them.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

sources=a/project/with/a/long/path/to/its/sources/hydrodynamics
mkdir -p "$sources"
cp "$FIXTURES"/report/layers/*.h "$sources"
awk '/The test puts many lines here/ { for (i = 0; i < 100; i++) print "    //"; next } 1' \
  "$FIXTURES/report/layers/solver.cu" >"$sources/solver.cu"

cudacc -std=c++17 -gline-tables-only "$sources/solver.cu" -o k.o
hipcc -std=c++17 -gline-tables-only "$sources/solver.cu" -o h.o
gpulink k.o h.o -Wl,--allow-multiple-definition,--offlink-report={two.html,two.json} -o app
jq '.targets |= .[1:]' two.json >one.json
offlink report one.json -o one.html

# Scores and minor findings are set here, so that the order does not depend on how the report weighs them.
jq '.targets[].findings[] |= . + {score: 1, minor: false}
  | .targets[].findings[-1] += {score: 4, minor: true}
  | .targets[0].findings[0] += {score: 2, cost: "the second"}
  | .targets[1].findings[1] += {score: 3, cost: "the first"}' two.json >ranked.json
offlink report ranked.json -o ranked.html

print_two_kernels >plain.cu
hipcc plain.cu -o plain.o
offlink link plain.o --arch gfx90a --report no-lines.html -o plain

for size in 8 160; do
  hipcc -DSIZE=$size "$FIXTURES/report/growing-callees.cu" -o c.o
  offlink link c.o --arch gfx90a --slice kernel -o "size-$size"
done
offlink report size-160 -o finished.html
offlink diff size-8 size-160 -o changes.html
offlink report "$FIXTURES/report/version-1.json" -o version-1.html

NODE_PATH=$OFFLINK_TOOLS/node/node_modules node "$SUPPORT/screen.cjs" "$(command -v chromium)"
