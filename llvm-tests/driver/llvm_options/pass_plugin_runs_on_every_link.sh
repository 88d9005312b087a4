# A pass plugin is loaded and runs on every link: its results are not cached, and the program is not sliced.

# shellcheck source=llvm-tests/driver/support/three_kernels.sh
source "$SUPPORT/three_kernels.sh"
read -ra llvm_flags <<<"$(llvm-config --cxxflags)"
clang++ "${llvm_flags[@]}" -w -shared -fPIC "$FIXTURES/report/plugin.cpp" -o greet.so
link=(offlink link k.o --arch sm_80 --kernel reader --passes 'function(greet)' -o out)

for _ in 1 2; do
  run "${link[@]}" --pass-plugin greet.so
  expect_output 'hello reader'
done

run "${link[@]}" --pass-plugin greet.so -v
expect_has 'not sliced, since offlink does not know what the pass plugin' 'greet.so does'

expect_error "${link[@]}"
expect_has greet

expect_error "${link[@]}" --pass-plugin k.cu
expect_has 'k.cu: '
