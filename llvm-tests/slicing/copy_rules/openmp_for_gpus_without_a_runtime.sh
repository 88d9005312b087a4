# OpenMP's kernels for a GPU get a slice each, whichever of the runtime's calls they use, and a comment or a fresh
# checkout changes no slice. The device runtime is a stand-in, so this also covers an LLVM for which no package has one.
# REQUIRES: llvm22+
# FOR-EACH: ARCH gfx90a sm_80

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

mkdir first second
cat >first/k.c <<'END'
void regions(double *a, int n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i];
#pragma omp target teams distribute parallel for reduction(max : sum)
  for (int i = 0; i < n; i++) sum = sum > a[i] ? sum : a[i];
#pragma omp target teams
  {
    int count = a[0];
#pragma omp parallel for schedule(dynamic) reduction(+ : count)
    for (int i = 0; i < n; i++) count += a[i];
    a[1] = count;
  }
#pragma omp target parallel
  {
    int shared;
#pragma omp single copyprivate(shared)
    shared = n;
    a[2] = shared;
  }
}
END
(echo '// A comment.' && cat first/k.c) >second/k.c
for directory in first second; do
  clang -O2 -w -fopenmp -foffload-lto -nogpulib --cuda-path="$CUDA_PATH" --offload-arch="$ARCH" \
    -c "$directory/k.c" -o "$directory/k.o"
done

# The stand-in defines each function of the runtime that the kernels declare, with an empty body.
offlink extract first/k.o -o k.bc
llvm-dis k.bc -o - | sed -nE '/^target /p
  s/^declare (void @(__kmpc|omp)_[^(]*\([^#]*\)).*/define hidden \1 { ret void }/p
  s/^declare ([a-z0-9 ]* )?([a-z0-9]+)( @(__kmpc|omp)_[^(]*\([^#]*\)).*/define hidden \2\3 { ret \2 zeroinitializer }/p' |
  llvm-as -o runtime.bc
link=(--arch "$ARCH" --device-lib runtime.bc)

save_slices preopt.bc first/k.o "${link[@]}"
expect_equal "$(find slices -type f | wc -l)" 4
expect_slices_with 4 'call i32 @__kmpc_target_init('
# Each reduction across teams has its own helpers, which the runtime is passed as callbacks.
expect_slices_with 2 'define internal void @_omp_reduction_global_to_list_reduce_func'
for slice in slices/*; do
  expect_equal "$(grep -c '^@.*_kernel_environment = ' "$slice")" 1
done

run offlink link first/k.o "${link[@]}" --slice kernel --stats -o first.image
run offlink link second/k.o "${link[@]}" --slice kernel --stats -o second.image
expect_equal "$(cache_misses)" 0
