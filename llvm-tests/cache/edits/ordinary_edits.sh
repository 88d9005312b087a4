# Everyday edits to a file of 32 kernels miss the cache only for the code that they change, although they change the
# symbol of every kernel. The kernels of CUDA and HIP are static, so that their symbols depend on the file too.
# FOR-EACH: PLATFORM hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

rdc=(clang++ -O2 -w -fgpu-rdc --offload-new-driver -foffload-lto -c)
case $PLATFORM in
  hip)
    model=hip suffix=hip
    compiler=("${rdc[@]}" --offload-arch=gfx90a -mcode-object-version=5 -nogpuinc -nogpulib)
    ;;
  cuda)
    model=cuda suffix=cu
    compiler=("${rdc[@]}" --offload-arch=sm_80 --cuda-path="$CUDA_PATH")
    ;;
  *)
    model=openmp suffix=cpp
    compiler=(compile_for)
    ;;
esac

# write_workload DIRECTORY OPTION...
write_workload() {
  "$ROOT/scripts/make-workload" "$1" --model "$model" --files 1 --kernels 32 "${@:2}"
  sed -i 's/^__global__/static &/' "$1/unit0.$suffix"
}

# build DIRECTORY FLAG...: compiles what has changed, links and runs. Leaves what the link printed in OUTPUT.
build() {
  local source link_output
  cd "$1" || exit
  for source in *."$suffix"; do
    if [[ ! ${source%.*}.o -nt $source ]]; then
      "${compiler[@]}" "${@:2}" "$PWD/$source"
    fi
  done
  cd ..

  relink "$1"/*.o
  link_output=$OUTPUT
  run run_on ./app
  expect_output 'ok 32 kernels'
  OUTPUT=$link_output
}

# Inserts standard input after the kernel file's first line. Like many editors, `sed -i` saves by renaming a new file.
insert_at_top() {
  cat >inserted
  sed -i '1r inserted' "first/unit0.$suffix"
}

write_workload first
build first
expect "$(cache_misses)" -ge 8

# A comment moves every line.
seq -f '// Comment %g.' 700 | insert_at_top
build first
expect_equal "$(cache_misses)" 0

# Another directory has the same code, and compiles it with a macro that nothing uses.
write_workload second
build second -DUNUSED
expect_equal "$(cache_misses)" 0

# A new kernel is the first to use what the others use, and does so in another order.
body='*out = launches + helper23(*out, table[3]) + helper7(*out, 1);'
if [[ $model == openmp ]]; then
  insert_at_top <<EOF
void added(unsigned *out) {
#pragma omp target map(out[:1])
  $body
}
EOF
else
  insert_at_top <<EOF
static __global__ void added(unsigned *out) { $body }
void *use = (void *)added;
EOF
fi
build first
expect_misses_between 1 4
grep -E "cache miss: kernel \`added(\`| \\[line )" <<<"$OUTPUT"

# One constant changes, with line tables on.
touch "second/unit0.$suffix"
build second -gline-tables-only
write_workload second --edit 1000
build second -gline-tables-only
expect_misses_between 1 2
