# A hidden template kernel and a static kernel both run, and `offlink inspect` shows their names as in the source.
# FOR-EACH: PLATFORM cuda hip

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

write_program k.cu <<'EOF'
template <class T> __attribute__((visibility("hidden"))) __global__ void sort(T *p) { *p = 1; }
static __global__ void own(long *p) { *p = 2; }
int main() { printf("%ld %ld\n", launch(sort<long>), launch(own)); }
EOF
gpucc k.cu
expect_both_print '1 2' link_for k.o

offlink inspect --json app >listing.json
run jq -r '[.images[0].kernels[].name] | sort[]' listing.json
expect_output 'own(long*)' 'void sort<long>(long*)'
