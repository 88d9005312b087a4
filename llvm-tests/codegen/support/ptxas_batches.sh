# Functions for the tests in which several slices share a run of ptxas.

# shellcheck source=llvm-tests/process/support/stand_ins.sh
source "$ROOT/llvm-tests/process/support/stand_ins.sh"

# Stands in for ptxas, and adds the number of kernels in its input to the file `runs`. With NO_BATCHES set, it fails on
# more than one kernel, so that offlink must assemble each slice alone.
counting_ptxas() {
  local kernels
  kernels=$(grep -c '\.entry ' slice.ptx) || true
  echo "$kernels" >>"$SANDBOX/runs"
  if [[ -n ${NO_BATCHES:-} ]] && ((kernels > 1)); then
    exit 1
  fi
  exec "$REAL_TOOL" "$@"
}

# Stands in for nvlink, and writes the hashes of its cubins to the file `hashes`.
hashing_nvlink() {
  printf '%s\n' "$@" | grep '\.cubin$' | xargs sha256sum | cut -d' ' -f1 | sort >"$SANDBOX/hashes"
  exec "$REAL_TOOL" "$@"
}

# link_counting_runs NAME ARGUMENT...: links NAME/image on one thread, with the stand-ins and no cache.
link_counting_runs() {
  if [[ ! -e toolkit ]]; then
    replace_tool ptxas counting_ptxas
    replace_tool nvlink hashing_nvlink
  fi
  mkdir "$1"
  : >runs
  offlink link --cuda-path "$SANDBOX/toolkit" --arch "$ARCH" --slice kernel --cache off -j 1 -o "$1/image" "${@:2}"
}

# Prints how many runs of ptxas in the last link had several kernels, and how many had one.
batch_runs() { awk '$1 > 1 { count++ } END { print count + 0 }' runs; }
single_runs() { awk '$1 == 1 { count++ } END { print count + 0 }' runs; }
