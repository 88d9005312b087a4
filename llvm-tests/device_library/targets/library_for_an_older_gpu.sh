# Code for an older or a generic GPU serves one that can run it. An exact match wins, and else the nearest.

# build NAME ARCHITECTURES SOURCE
build() {
  echo "$3" >"$1.cu"
  if [[ $2 == gfx* ]]; then ARCH=$2 hipcc -mcode-object-version=6 "$1.cu"; else ARCH=$2 cudacc "$1.cu"; fi
}
# Each library's function returns a number that stands for the GPU that it was compiled for.
library() {
  build "$1" "$2" "#ifndef __CUDA_ARCH__
  #define __CUDA_ARCH__ 0
  #endif
  __device__ int origin() { return $3; }"
  ar rc "lib$1.a" "$1.o"
}
# expect_origin ARCH NUMBER INPUT...
expect_origin() {
  build main "$1" '__device__ int origin(); KERNEL k(int *p) { *p = origin(); }'
  run gpulink -shared main.o "${@:3}" -o app
  expect_output ''
  expect_equal "$(kernels_of app)" "$1: k"
  offlink link main.o "${@:3}" --arch "$1" --emit ll -o linked.ll
  grep -q "store i32 $2," linked.ll || fail "$1 does not get $2 from ${*:3}"
}
expect_undefined() {
  build main "$1" '__device__ int origin(); KERNEL k(int *p) { *p = origin(); }'
  expect_status 1 gpulink -shared main.o "$2" -o app
  expect_has "$2($3.o) defines it only for $4: compile that file with --offload-arch=$1 too"
}

library pascal sm_60 600
library both sm_75,sm_80 __CUDA_ARCH__
library ampere sm_86 860
library hopper sm_90 900
library special sm_90a 901
expect_origin sm_86 800 libboth.a
expect_origin sm_86 800 both.o
expect_origin sm_86 860 libboth.a libampere.a
expect_origin sm_86 860 both.o ampere.o
expect_origin sm_86 860 both.o libampere.a
expect_origin sm_89 860 libboth.a libhopper.a libampere.a
expect_origin sm_90a 900 libboth.a libhopper.a
expect_undefined sm_80 libhopper.a hopper sm_90
expect_undefined sm_90 libspecial.a special sm_90a
expect_undefined sm_80 libpascal.a pascal sm_60

library generic gfx11-generic 11
library exact gfx1100 1100
expect_origin gfx1100 11 libgeneric.a
expect_origin gfx1100 1100 libgeneric.a libexact.a
expect_undefined gfx1030 libgeneric.a generic gfx11-generic
expect_undefined gfx1101 libexact.a exact gfx1100
