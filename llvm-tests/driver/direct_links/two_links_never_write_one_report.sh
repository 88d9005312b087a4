# Two links never write the same report, even if `{output}` would give both the same name.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"

mkdir a b
echo 'int main() {}' >main.cpp
echo 'KERNEL NAME(long *cell) { *cell = 1; }' >k.cpp
echo 'KERNEL one(long *cell) { *cell = 1; }' >a/k.cpp
echo 'KERNEL two(long *cell) { *cell = 1; }' >b/k.cpp
cp b/k.cpp k-2.cpp
old_compile -fgpu-rdc main.cpp
old_compile -fgpu-rdc a/k.cpp -o a/k.o
old_compile -fgpu-rdc b/k.cpp -o b/k.o
OFFLINK_FLAGS+=" --offlink-report=$PWD/reports/{output}.json"

# Runs a build that links the kernel `one` and, separately, the kernel `two`. A second run must reuse the same two files.
expect_two_reports() {
  rm -rf reports
  for _ in 1 2; do
    run "$1"
    expect_output ''
  done

  find reports -type f -exec jq -r '.targets[0].kernels[0].symbol' {} + >kernels
  run sort kernels
  expect_output one two
}

programs_with_the_same_first_object() {
  old_link -fgpu-rdc main.o a/k.o -o one &
  old_link -fgpu-rdc main.o b/k.o -otwo
  wait $!
}
expect_two_reports programs_with_the_same_first_object
expect -e reports/main.cpp-gfx90a.json

one_source_compiled_twice() {
  old_compile "$B" -DNAME=one k.cpp -o one.o
  old_compile "$B" -DNAME=two k.cpp -o two.o
}
expect_two_reports one_source_compiled_twice
expect -e reports/k.cpp-gfx90a.json

sources_with_similar_names() {
  old_compile "$B" -DNAME=one k.cpp k-2.cpp
}
expect_two_reports sources_with_similar_names
expect -e reports/k-2.cpp-gfx90a.json

sources_with_one_name_in_one_command() {
  old_compile_and_link -fPIC -shared a/k.cpp b/k.cpp -o both.so
}
expect_two_reports sources_with_one_name_in_one_command

outputs_with_one_name_in_two_directories() {
  for directory in a b; do
    cd "$SANDBOX/$directory" || exit
    compile_for k.cpp -o new.o
    link_for -shared new.o -o lib.so
  done
}
expect_two_reports outputs_with_one_name_in_two_directories
expect -e reports/lib.so.json
