# A new target region at the top of a function that has 24 others leaves most of their slices cached.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

export PLATFORM=openmp-amd

# Builds a function whose regions are numbered from $1 to 25.
build_regions_from() {
  local number
  {
    echo 'void my_omp_outlined(int *p, int n) {'
    for number in $(seq "$1" 25); do
      echo '#pragma omp target teams distribute parallel for'
      echo "  for (int i = 0; i < n; i++) p[i] += $number;"
    done
    echo '}'
    echo 'int main() {}'
  } >k.cpp
  compile_for k.cpp
  relink k.o
}

build_regions_from 2
build_regions_from 1
expect_misses_between 1 3
