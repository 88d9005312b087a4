# Compiles one CUDA kernel to k.o, for the tests whose link of it goes wrong.

# shellcheck source=llvm-tests/process/support/background.sh
source "$SUPPORT/background.sh"

echo 'KERNEL k(int *p) { *p = 1; } int main() {}' >k.cu
cudacc k.cu

LINK_ARGUMENTS=(link k.o --arch sm_80 --cuda-path toolkit)

# Checks, with the real tools, that the cache kept nothing of a failed link that changes the next one.
expect_recovery() {
  rm -r toolkit
  offlink "${LINK_ARGUMENTS[@]}" -o cached
  offlink "${LINK_ARGUMENTS[@]}" --cache off -o cold
  cmp cold cached
}
