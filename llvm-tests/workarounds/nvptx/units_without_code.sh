# ptxas fails on the backend's DWARF if one compile unit has code and another has none.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

echo '__attribute__((device)) int twice(int x) { return 2 * x; }' >code.cu
echo 'enum Color { red }; struct Pair { int a, b; Color c; }; __attribute__((device)) Pair pair;' >data.cu
clang -x cuda --cuda-device-only --offload-arch=sm_80 -nogpuinc -nogpulib -fgpu-rdc -g -O0 -S -emit-llvm code.cu data.cu
llvm-link code*.ll | nvidia_llc -O0 -o alone.ptx
ptxas -c -g -arch sm_80 alone.ptx -o alone.cubin
llvm-link code*.ll data*.ll | nvidia_llc -O0 -o both.ptx
fault_unless ptxas -c -g -arch sm_80 both.ptx -o both.cubin
