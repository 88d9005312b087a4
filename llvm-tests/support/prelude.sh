# Every test's shell starts with this file. sandbox.rs sets OFFLINK, ROOT, V (the LLVM major) and OFFLINK_LLVM_PREFIX.
exec 2>&1
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$ROOT/scripts/environment.sh"
LLVM=$OFFLINK_LLVM_PREFIX
export PATH=$LLVM/bin:$CUDA_PATH/bin:$PATH OMP_TARGET_OFFLOAD=mandatory OMP_NUM_THREADS=2
# The fallback to one module is for users. Here it would hide a fault.
export OFFLINK_FLAGS=--offlink-fallback=off
# The flag that selects offlink. `peer` empties it.
B=-B$("$OFFLINK" prefix)
FIXTURES=$ROOT/fixtures
# The oldest LLVM that the test can run. The root of sid has no LLVM 19.
export OLDER=$((V < 23 ? 19 : 20))

offlink() { if [[ ${1:-} == link ]]; then "$OFFLINK" link --fallback off "${@:2}"; else "$OFFLINK" "$@"; fi; }
# Runs a link command with clang-linker-wrapper in place of offlink.
peer() { B='' "$@"; }

# Compile and link OpenMP for the CPU offload target.
CPU=(-O2 -fPIC -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -foffload-lto)
ompcc() { clang "${CPU[@]}" -c "$@"; }
omplink() {
  # Debian's 22 has no libomp.so of its own. The last option spares GNU ld from reading libLLVM.
  mkdir -p rt && ln -sf "$(clang -print-file-name=libomp.so.5)" rt/libomp.so
  local libraries=()
  if ((V >= 23)); then
    # clang passes each vtable through this function of the device runtime, which the CPU target lacks.
    if [[ ! -e rt/liblookup.a ]]; then
      gcc -fPIC -c -x c - -o rt/lookup.o <<<'void *__llvm_omp_indirect_call_lookup(void *table) { return table; }'
      ar rc rt/liblookup.a rt/lookup.o
    fi
    libraries=(-llookup)
  fi
  clang++ "${CPU[@]}" ${B:+"$B"} "$@" -Lrt "${libraries[@]}" -Wl,-rpath,"$LLVM/lib" -Wl,--allow-shlib-undefined
}

# Compile HIP or CUDA for ARCH, without the vendors' headers.
RDC=(-O2 -fPIC -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver -include "$FIXTURES/runtime/gpu.h")
hipcc() { clang -x hip "${RDC[@]}" --offload-arch="${ARCH:-gfx90a}" -c "$@"; }
cudacc() {
  clang -x cuda "${RDC[@]}" --cuda-path="$CUDA_PATH" -Wno-unknown-cuda-version -foffload-lto --offload-arch="${ARCH:-sm_80}" -c "$@"
}
# Links with a stand-in for the CUDA and HIP runtimes that prints the calls it gets.
gpulink() {
  [[ -e recorder.o ]] || clang -fPIC -c "$FIXTURES/runtime/recorder.c"
  clang --offload-link ${B:+"$B"} "$@" recorder.o
}
# Runs offlink as clang-linker-wrapper, with no compiler driver around it.
wrap() { offlink wrap --linker-path="$(command -v ld)" "$@"; }

# Writes a generated program into the working directory.
workload() { "$ROOT/scripts/make-workload" . "$@"; }

# shellcheck source=llvm-tests/support/platforms.sh
source "$ROOT/llvm-tests/support/platforms.sh"
