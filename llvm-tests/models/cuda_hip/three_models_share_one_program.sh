# OpenMP, CUDA and HIP code link into one program, in which each runtime sees only its own kernels.

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

ompcc "$FIXTURES"/example/*.c

echo 'KERNEL NAME() {}' >k.cu
cudacc -DNAME=c k.cu -o c.o
hipcc -DNAME=h k.cu -o h.o
clang -c "$FIXTURES/runtime/recorder.c"
run omplink ./*.o -o app
expect_lacks warning
run ./app
expect_has 'cuda kernel c' 'hip kernel h' 'energy 332833500'
expect_lacks 'cuda kernel h' 'hip kernel c' 'kernel __omp' warning
rm recorder.o

write_program k.cu <<'EOF'
KERNEL NAME(long *p) { *p = VALUE; }
static int ran = printf("%ld\n", launch(NAME));
EOF
PLATFORM=cuda gpucc -DNAME=c -DVALUE=1 k.cu -o c.o
# Both files have a `launch`, each for its own runtime.
PLATFORM=hip gpucc -DNAME=h -DVALUE=2 -Dlaunch=launch_hip k.cu -o h.o

check_with_real_runtimes() {
  omplink -fuse-ld=lld ./*.o -L"$CUDA_PATH/lib64" -lcudart -L"$OFFLINK_EMULATOR/rocm/lib" -lamdhip64 -o app
  run "$OFFLINK_EMULATOR/on-sm_80" "$OFFLINK_EMULATOR/on-gfx90a" ./app
  expect_output 1 2 'energy 332833500'
}

# clang-linker-wrapper 22 shows libomptarget the other models' entries too, and the program crashes.
if ((V == 19)); then
  peer check_with_real_runtimes
fi
check_with_real_runtimes
