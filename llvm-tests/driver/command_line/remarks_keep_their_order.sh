# Remarks have a source location, and come in the same order on any number of threads.

workload --files 2 --kernels 5
ompcc -gline-tables-only ./*.cpp

link_on_threads() {
  omplink ./*.o -Rpass=inline '-Rpass-missed=.*' -Wl,--wrapper-jobs="$1",--offlink-cache=off -o app
}

run link_on_threads 1
expect_has unit0.cpp: "remark: '_Z" 'inlined into' '[-Rpass=inline]' '[-Rpass-missed='
remarks=$OUTPUT

run link_on_threads 4
expect_output "$remarks"
