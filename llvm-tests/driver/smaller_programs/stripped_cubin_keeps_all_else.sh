# Stripping a cubin empties its debug sections and changes no other section, no index and no segment. NVIDIA's own tools
# read the same kernels from it. From sm_100 on, a cubin has a twin of each section, and some twins share their bytes.
# FOR-EACH: RELEASE 12 13

# shellcheck source=llvm-tests/support/cuda_releases.sh
source "$ROOT/llvm-tests/support/cuda_releases.sh"

cat >k.cu <<'EOF'
__device__ int initialized[8] = {1, 2}, zeros[100000];
__constant__ int factor = 3;
__shared__ int tile[8000];
DEVICE __attribute__((noinline)) int debug_helper(int i) { return initialized[i] * factor + zeros[i]; }
KERNEL debug_info(int *p) { tile[p[0]] = debug_helper(p[1]), __syncthreads(), p[2] = tile[p[3]]; }
KERNEL other(int *p) { *p = zeros[*p]++; }
EOF
architectures=(sm_90)
if ((V >= 21)); then
  architectures+=(sm_100)
fi
cudacc "${architectures[@]/#/--offload-arch=}" --no-offload-arch=sm_80 -g -O0 k.cu -o full.o
cudacc "${architectures[@]/#/--offload-arch=}" --no-offload-arch=sm_80 k.cu -o none.o
use_cuda "$RELEASE"

# link_both OBJECT ARCH: writes plain.cubin and stripped.cubin.
link_both() {
  run offlink clang-nvlink-wrapper --cuda-path="$TOOLKIT" -arch "$2" "$1" -o plain.cubin
  run offlink clang-nvlink-wrapper --cuda-path="$TOOLKIT" -arch "$2" "$1" -S -o stripped.cubin
}

for arch in "${architectures[@]}"; do
  link_both full.o "$arch"
  run python3 "$SUPPORT/emptied_sections.py" plain.cubin stripped.cubin
  expect_has .debug_info .rela.debug_line .nv_debug_line_sass .nv_debug_ptx_txt
  expect_lacks .debug_frame .text .nv.info
  expect_status 1 grep -v debug_ <<<"$OUTPUT"
  expect_equal "$(cuobjdump -sass -res-usage stripped.cubin)" "$(cuobjdump -sass -res-usage plain.cubin)"
  run cuobjdump -elf stripped.cubin
  expect_has .text.debug_info .text.other
  run llvm-readelf --all stripped.cubin
  expect_lacks error

  run nvdisasm --print-line-info plain.cubin
  expect_has k.cu
  run nvdisasm --print-line-info stripped.cubin
  expect_lacks k.cu
  # Neither the PTX nor the file's name is left in bytes that no section covers.
  grep -qa 'ld\.param' plain.cubin
  expect_status 1 grep -qa -e 'ld\.param' -e 'k\.cu' stripped.cubin

  link_both none.o "$arch"
  cmp plain.cubin stripped.cubin
done
