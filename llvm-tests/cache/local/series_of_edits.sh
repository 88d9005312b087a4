# After each of a series of edits, a cached link gives the program and the remarks of a cold link.

# Without OpenMP's device runtime, the program is for the CPU target.
if has_device_runtime; then
  # shellcheck disable=SC2034 # ompcc and omplink read it.
  CPU=(-O2 -fopenmp -foffload-lto -w --offload-arch=sm_90 "${OPENMP_RUNTIME[@]}")
fi
link_options=(-Rpass=inline -Rpass-missed=inline)

# edit FILE SED_SCRIPT: keeps the file's inode, which is a part of each OpenMP kernel's name.
edit() {
  sed "$2" "$1" >new
  cat new >"$1"
}

build_and_compare() {
  local source cold_remarks
  echo "building after: $1"
  for source in *.cpp; do
    if [[ ! $source -ot ${source%.cpp}.o ]]; then
      ompcc -gline-tables-only "$source"
    fi
  done

  run omplink ./*.o "${link_options[@]}" -Wl,--offlink-cache=off -o app
  expect_has remark
  cold_remarks=$OUTPUT
  mv app cold

  # The first link stores what has changed, and the second finds everything.
  for _ in 1 2; do
    run omplink ./*.o "${link_options[@]}" -Wl,--offlink-cache=on -o app
    expect_equal "$OUTPUT" "$cold_remarks"
    cmp app cold
  done

  # An edit that changes nothing would test nothing.
  expect_different_files cold earlier
  mv cold earlier
}

touch earlier
workload --files 3 --kernels 3
build_and_compare 'no edit'

edit helpers.cpp 's/(a ^ b) + [0-9]*u/(a ^ b) + 40503u/'
build_and_compare 'an edit of the shared functions'

edit unit1.cpp '0,/(a ^ b) + 0u/! s/(a ^ b) + [0-9]*u/(a ^ b) + 7919u/'
build_and_compare "an edit of one file's functions"

cat >added.cpp <<'EOF'
void more(int *p) {
#pragma omp target map(p[:1])
  ++*p;
}
EOF
build_and_compare 'a new file'

edit helpers.cpp 's/= {[0-9]*u/= {271u/'
build_and_compare 'an edit of a shared table'

link_options+=('-Wl,--offload-opt=-inline-threshold=-20000')
build_and_compare 'a new LLVM option'

edit unit1.cpp '0,/(a ^ b) + 0u/! s/(a ^ b) + [0-9]*u/(a ^ b) + 61u/'
build_and_compare "a second edit of one file's functions"

edit helpers.cpp 's/(a ^ b) + [0-9]*u/(a ^ b) + 1543u/'
build_and_compare 'a second edit of the shared functions'
