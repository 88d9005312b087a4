# A register limit for OpenMP on NVIDIA is a flag of the whole link. So all findings advise one value, with which the
# largest kernel gains occupancy and no kernel loses any.
# REQUIRES: openmp-gpu
# FOR-EACH: ARCH sm_80

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

for values in 50 80 110; do
  echo "void keep$values(volatile float *p, int n) {"
  echo '#pragma omp target teams distribute parallel for is_device_ptr(p)'
  echo 'for (int j = 0; j < n; j++) {'
  print_live_values "$values" '(p + j)'
  echo '} }'
done >k.c
clang -c -O2 -fopenmp -nogpulib -foffload-lto --offload-arch="$ARCH" k.c
link=(offlink link k.o --device-lib "$(device_runtime "$ARCH")" --arch "$ARCH" -o image)
"${link[@]}" --report old.json

expect_query old.json '[.findings[] | select(.kind | test("occupancy"))] | length' 3
flag=$(query old.json '.findings[].advice' | grep -oE -- '--minnctapersm=[0-9]+' | sort -u)
expect "$(wc -w <<<"$flag")" = 1

"${link[@]}" --ptxas-arg="$flag" --report new.json
offlink diff old.json new.json --fail-on occupancy
largest='.kernels[] | select(.label | startswith("keep110")).occupancy.warps'
expect "$(query new.json "$largest")" -gt "$(query old.json "$largest")"
