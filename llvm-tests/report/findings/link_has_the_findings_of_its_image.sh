# The report of a link has each finding that `offlink report` gives for its output, also for kernels and callees that
# were compiled without LTO. The spills of such a callee are not known, and are not shown as zero.
# FOR-EACH: ARCH sm_80

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cat >native.cu <<'EOF'
extern "C" __device__ int lookup(int n) { volatile int a[300]; a[n] = n; return a[n / 2]; }
KERNEL native(int *p) { volatile int a[200]; a[p[0]] = 1; p[1] = a[p[2]]; }
EOF
cat >lto.cu <<'EOF'
extern "C" __device__ int lookup(int);
KERNEL calls_native(int *p) { *p = lookup(*p); }
KERNEL small_array(int *p) { volatile int a[8]; a[p[0]] = 1; p[1] = a[p[2]]; }
EOF
cudacc -fno-offload-lto native.cu
cudacc lto.cu
run gpulink -shared native.o lto.o -Wl,--offlink-report=link.json,--offlink-report=- -o app
expect_has 'compiled without -foffload-lto'
expect_lacks --offlink-report
expect_equal "$(awk '$1 == "sm_80" && /calls_native/ { print $3 }' <<<"$OUTPUT")" '?'

offlink report app -o image.json
for report in image.json link.json; do
  expect_query "$report" '[.findings[] | "\(.kind) \(.kernels[])"] | sort[]' \
    'stack-use calls_native' 'stack-use native' 'stack-use small_array'
done
expect_query link.json 'kernel("calls_native") | .functions[1].symbol, .total_spill_bytes' lookup null
