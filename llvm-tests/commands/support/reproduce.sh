# The steps that the tests of reproducers share.

# Compiles a CUDA program in the directory `project`. k.o needs `odd name/a.o` and lib/b.o. The linker script
# lib/libscript.so names the thin archive lib/thin.a, which names b.o, each by its absolute path.
compile_project() {
  mkdir -p 'project/odd name' project/lib
  cat >project/k.cu <<'EOF'
DEVICE int a(int);
DEVICE int b(int);
KERNEL k(int *p) { *p = a(b(*p)); }
int main() {}
EOF
  echo 'DEVICE int a(int x) { return x + 1; }' >'project/odd name/a.cu'
  echo 'DEVICE int b(int x) { return x * 3; }' >project/lib/b.cu

  inside project cudacc k.cu
  inside 'project/odd name' cudacc a.cu
  inside project/lib cudacc b.cu
  inside project/lib ar rcT thin.a "$PWD/project/lib/b.o"
  echo "INPUT($PWD/project/lib/thin.a)" >project/lib/libscript.so
}

# inside DIRECTORY COMMAND...
inside() (
  cd "$1" || exit
  "${@:2}"
)

# Unpacks case.tar into the directory `elsewhere`, and removes the original inputs.
unpack_and_remove_project() {
  mkdir elsewhere
  tar xf case.tar -C elsewhere
  rm -rf project
}
