# For a `threadprivate` variable, clang 19 writes device IR that fails the verifier. Nothing uses that code, so the link
# succeeds.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

cat >k.c <<'EOF'
int own;
#pragma omp threadprivate(own)
int main() {
  own = 1;
#pragma omp target
  {}
}
EOF
export PLATFORM=openmp-amd ARCH=gfx90a
openmp_clang -xc -c k.c

offlink extract k.o -o k.bc
if ((V == 19)); then
  try opt -disable-output k.bc
  expect_has 'return type does not match'
fi

expect_both_print '' openmp_clang k.o
kernels_of app >images
run head -n 1 images
expect_has main_l5
