# After a cache hit under canonical names, all that a user looks at has the current original names and no placeholder:
# the log, the report, the remarks, the time trace, the saved temporary files and the image.
# FOR-EACH: PLATFORM hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

link_options=(-fsave-optimization-record '-Wl,--pass-remarks-missed=inline,--offlink-report=report.json')
cp "$SUPPORT/two_kernels.cpp" k.cpp
compile_and_relink k.cpp -gline-tables-only -- "${link_options[@]}"
old_kernels=$(kernels_of app)

# A new inode renames OpenMP's kernels, and a new flag renames the static kernels of CUDA and HIP.
cp k.cpp new
mv new k.cpp
compile_and_relink k.cpp -gline-tables-only -DUNUSED -- "${link_options[@]}"
expect_equal "$(cache_misses)" 0
expect "$(kernels_of app)" != "$old_kernels"

symbol=$(kernels_of app | grep -o '[^ ]*doubling[^ ]*' | sed -n 1p)
expect_has "$symbol"

link_for k.o -o kept \
  -Wl,--offlink-slice=kernel,--save-temps,--wrapper-time-trace=trace.json,--wrapper-time-trace-granularity=0
offlink extract app -o app.image
cat ./*.opt.yaml >remarks
for stage in preopt postopt; do
  for file in kept.*."$stage".bc; do
    llvm-dis "$file" -o -
  done >"$stage"
done
shopt -s nullglob
cat kept.*.slice*.{o,cubin,ptx} </dev/null >objects

# PTX spells a string as decimal numbers.
placeholder_in_ptx=$(jq -rn --arg text "$PLACEHOLDER" '$text | explode | map(tostring) | join(", ")')
for file in report.json remarks trace.json preopt postopt objects app.image; do
  grep -qaF -e "$symbol" "$file" || fail "$symbol is not in $file"
  expect_file_lacks "$file" "$PLACEHOLDER"
  expect_file_lacks "$file" "$placeholder_in_ptx"
done
