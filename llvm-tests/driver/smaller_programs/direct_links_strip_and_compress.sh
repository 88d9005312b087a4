# The options also work where offlink stands in for lld or clang-nvlink-wrapper. `-s` keeps the symbol table there too:
# HIP's loader finds no kernel in an image without one.

# shellcheck source=llvm-tests/driver/support/smaller_programs.sh
source "$SUPPORT/smaller_programs.sh"
# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"
write_two_kernels >k.cpp
old_compile -fgpu-rdc -g -fdebug-macro k.cpp

# check NAME OPTION...
check() {
  run old_link -fgpu-rdc -fuse-ld=lld k.o "${@:2}" -o "$1"
  offlink extract "$1" -o "$1.image" >/dev/null
  run run_on "./$1"
  expect_output 70
}

check compressed -gz=zstd
expect_equal "$(debug_compression compressed.image)" zstd

check stripped -Xoffload-linker -s
expect_equal "$(debug_bytes stripped.image)" 0
expect_same_code compressed.image stripped.image

echo '__attribute__((nvptx_kernel)) void k(int *p) { *p = 1; }' >k.c
nvptx_clang=(clang -O2 -w -flto -gline-tables-only --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-path="$CUDA_PATH" "$B")
"${nvptx_clang[@]}" -c k.c -o nvptx.o

run "${nvptx_clang[@]}" nvptx.o -Wl,--compress-debug-sections=zlib -o plain.cubin
expect "$(debug_bytes plain.cubin)" -gt 0
run "${nvptx_clang[@]}" nvptx.o -Wl,-s -o stripped.cubin
expect_equal "$(debug_bytes stripped.cubin)" 0
expect_same_code plain.cubin stripped.cubin

expect_error offlink clang-nvlink-wrapper -arch sm_80 nvptx.o --compress-debug-sections=xz -o out
expect_has xz 'none, zlib or zstd'
