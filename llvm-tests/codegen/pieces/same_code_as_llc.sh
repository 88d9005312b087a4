# The machine code of one module is what llc generates, although offlink adds passes to the AMDGPU backend and narrows
# the register masks of calls for one of LLVM's passes.

# expect_code_of_llc ARCH FLAG...
expect_code_of_llc() {
  local arch=$1
  rm -f image.*
  ARCH=$arch hipcc -include "$FIXTURES/runtime/launch.h" "${@:2}" "$FIXTURES/pieces/calls.cpp"
  offlink link calls.o --arch "$arch" -O2 --slice none --save-temps -o image
  cp image.*.slice0.o ours.o
  llc -O2 -mcpu="$arch" -relocation-model=pic -filetype=obj image.*.slice0.postopt.bc -o control.o

  llvm-objdump --disassemble --mcpu="$arch" - <ours.o >ours.s
  llvm-objdump --disassemble --mcpu="$arch" - <control.o >control.s
  grep -q s_swappc_b64 ours.s
  diff ours.s control.s
}

expect_code_of_llc gfx90a
expect_code_of_llc gfx90a -DDEMANDING_TABLE
expect_code_of_llc gfx1030
