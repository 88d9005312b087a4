# A parallel region's outlined function that is compiled in another piece than its kernel is not listed as a kernel.
# REQUIRES: openmp-gpu

# The bounds of a distributed loop would be passed with other types than the callee's, and then nothing is cut.
cat >k.cpp <<'EOF'
int main() {
  int cells[64];
#pragma omp target parallel map(from: cells)
  cells[0] = 1;
}
EOF
export PLATFORM=openmp-amd
compile_for -O0 k.cpp
link_for k.o -Wl,--offlink-piece-size=1 -o app
link_for k.o -Wl,--offlink-slice=none -o whole

offlink extract app -o app.image
run llvm-nm app.image
expect_has _omp_outlined_offlink_
expect_equal "$(kernels_of app)" "$(kernels_of whole)"
