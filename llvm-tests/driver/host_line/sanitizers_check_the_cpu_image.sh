# Sanitizers find the faults in the CPU target's image, and are silent when it has none.

cat >k.cpp <<'EOF'
int main(int count, char **) {
  static int cells[4096];
#pragma omp target map(cells[0 : 3000])
  cells[count > 1 ? 3000 : 7] = count + (count > 2 ? __INT_MAX__ : 0);
}
EOF
export ASAN_OPTIONS=detect_leaks=0:symbolize=0 UBSAN_OPTIONS=symbolize=0

# check SANITIZER FINDING ARGUMENT...: the number of arguments chooses the program's fault.
check() {
  run ompcc -fsanitize="$1" k.cpp
  expect_output ''
  run omplink -fsanitize="$1" k.o -o app
  expect_output ''
  run ./app
  expect_output ''

  try ./app "${@:3}"
  expect_has "$2"
}

check address heap-buffer-overflow past
check undefined 'signed integer overflow' too large
