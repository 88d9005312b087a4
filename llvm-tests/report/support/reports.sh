# Makes kernel reports for the GPU that ARCH names, and checks their JSON.

# Compiles a file as CUDA or as HIP.
gpucc() {
  case $ARCH in
    sm_*) cudacc "$@" ;;
    gfx*) hipcc "$@" ;;
  esac
}

# link_fixture FILE NAME [FLAG...]
# Compiles a program of fixtures/findings to k.o, and links the image NAME with the report NAME.json. A C file is OpenMP.
link_fixture() {
  local compile=(-w -gline-tables-only "${@:3}" "$FIXTURES/findings/$1" -o k.o) runtime=()
  if [[ $1 == *.c ]]; then
    clang -c -O2 -fopenmp -nogpulib -foffload-lto --offload-arch="$ARCH" "${compile[@]}"
    runtime=(--device-lib "$(device_runtime "$ARCH")")
  else
    gpucc "${compile[@]}"
  fi
  offlink link k.o "${runtime[@]}" --arch "$ARCH" --report "$2.json" -o "$2"
}

# query REPORT FILTER
# Runs jq on the report's first target. The filter can use `findings(KIND)`, an array, and `kernel(NAME)`.
query() {
  jq --raw-output --compact-output "
    def findings(wanted): .findings | map(select(.kind == wanted));
    def kernel(wanted): .kernels | map(select(.name == wanted)) | .[0] // error(\"there is no such kernel\");
    .targets[0] | $2" "$1"
}

# expect_query REPORT FILTER LINE...
expect_query() {
  run query "$1" "$2"
  expect_output "${@:3}"
}

# print_live_values COUNT [POINTER]: statements that keep that many values live. POINTER is to volatile floats.
print_live_values() {
  local i
  for ((i = 0; i < $1; i++)); do echo "float v$i = ${2:-p}[$i];"; done
  for ((i = 0; i < $1; i++)); do echo "${2:-p}[$i] = v$i;"; done
}

# Prints the source of two kernels, of which one makes a call that is not inlined. Tests rely on the line numbers.
print_two_kernels() {
  cat <<'EOF'
__device__ __attribute__((noinline)) int far(int x) { return x * x; }
KERNEL caller(int *p) { *p = far(*p); }
KERNEL loner(int *p) { *p = 1; }
int main() {}
EOF
}

# Prints the saved sample report with its kernels and findings repeated, under new names, until there are 5000 of each.
print_large_report() {
  jq --compact-output '
    def repeated: . as $items | if . == [] then empty else range(5000) | {name: "kernel\(.)", item: $items[. % ($items | length)]} end;
    .targets[] |= (
      .kernels |= [repeated | .item + {symbol: .name, name}]
      | .findings |= [repeated | .item + {kernels: [.name]}]
    )' "$FIXTURES/report/version-1.json"
}
