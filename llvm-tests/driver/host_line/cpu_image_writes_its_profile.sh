# The counters of code that runs on the CPU target are written with the host's, as with clang-linker-wrapper. Earlier
# versions of clang do not tell the wrapper of these options.
# REQUIRES: llvm23+
# FOR-EACH: FLAG -fprofile-generate -fprofile-instr-generate

cat >main.c <<'END'
__attribute__((noinline)) void counted(volatile int *cell) { ++*cell; }

int main(int one, char **arguments) {
  int cell = 0;
#pragma omp target map(cell)
  for (int i = 0; i < 100 * one; i++)
    counted(&cell);
  return cell != 100;
}
END
ompcc -w "$FLAG" main.c

# Prints the kind of the profile that a program writes, and the counts of `counted`.
profile_of() {
  LLVM_PROFILE_FILE="$1.profiles/%m.profraw" "./$1"
  llvm-profdata merge "$1.profiles" -o "$1.profdata"
  llvm-profdata show --function=counted --counts "$1.profdata" | grep -E 'count|Instrumentation level'
}

peer omplink "$FLAG" main.o -o control
omplink "$FLAG" main.o -o app
run profile_of app
expect_has 100
expect_output "$(profile_of control)"
