# Each math operation links for each type. The library is used only if LLVM's backend has no code for the operation, or
# code that is wrong.
# FOR-EACH: ARCH gfx90a sm_80

case $ARCH in
  gfx*) triple=amdgcn-amd-amdhsa kernel=amdgpu_kernel ;;
  sm_*) triple=nvptx64-nvidia-cuda kernel=ptx_kernel ;;
esac
ulimit -c 0

# write_kernel NAME OPERAND-TYPE RESULT-TYPE INSTRUCTION: the instruction reads %x, %y and the i32 %n.
write_kernel() {
  echo "define $kernel void @$1(ptr %p, ptr %q, i32 %n) {
    %x = load $2, ptr %p
    %y = load $2, ptr %q
    %r = $4
    store $3 %r, ptr %p
    ret void
  }"
}

# write_kernels TYPE INTEGER-TYPE WIDE-TYPE FLAGS: writes a file for each operation that this LLVM has.
write_kernels() {
  local type=$1 integer=$2 wide=$3 flags=$4 name pair="{$1, $1}"
  rm -rf kernels && mkdir kernels
  for name in sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 canonicalize; do
    write_kernel "k_$name" "$type" "$type" "call $flags $type @llvm.$name($type %x)" >"kernels/$name"
  done
  for name in pow atan2 minimumnum; do
    write_kernel "k_$name" "$type" "$type" "call $flags $type @llvm.$name($type %x, $type %y)" >"kernels/$name"
  done
  for name in sincos sincospi modf; do
    write_kernel "k_$name" "$type" "$pair" "call $pair @llvm.$name($type %x)" >"kernels/$name"
  done
  for name in lrint llrint; do
    write_kernel "k_$name" "$type" "$integer" "call $integer @llvm.$name($type %x)" >"kernels/$name"
  done
  if [[ $integer == i64 ]]; then write_kernel k_lround "$type" i32 "call i32 @llvm.lround($type %x)" >kernels/lround; fi
  write_kernel k_powi "$type" "$type" "call $flags $type @llvm.powi($type %x, i32 %n)" >kernels/powi
  write_kernel k_cube "$type" "$type" "call $type @llvm.powi($type %x, i32 3)" >kernels/cube
  write_kernel k_frem "$type" "$type" "frem $flags $type %x, %y" >kernels/frem
  write_kernel k_fptosi "$type" "$wide" "fptosi $type %x to $wide" >kernels/fptosi
  write_kernel k_uitofp "$wide" "$type" "uitofp $wide %x to $type" >kernels/uitofp
  write_kernel k_sat "$type" "$wide" "call $wide @llvm.fptoui.sat($type %x)" >kernels/sat

  for name in kernels/*; do
    # The parser declares the intrinsics that it knows.
    { echo "target triple = \"$triple\""; cat "$name"; } | llvm-as -o "$name.bc" 2>/dev/null || true
  done
  expect "$(find kernels -name '*.bc' | wc -l)" -ge 24
}

# Links all the kernels at once, and then checks which of them would have needed the library alone.
check_scalar() {
  local file name has_code uses_library
  write_kernels "$1" i64 i128 "$2"
  run offlink link kernels/*.bc --arch "$ARCH" -o all
  for file in kernels/*.bc; do
    name=$(basename "$file" .bc) has_code=no uses_library=no
    if (llc --disable-symbolication -mcpu="$ARCH" "$file" -o /dev/null 2>llc.log && ! grep -q error llc.log) 2>/dev/null; then has_code=yes; fi
    # AMDGPU's code for these is a NaN if the base is negative.
    case $ARCH,$1,$2,$name in gfx*,float,*,powi | gfx*,float,,pow) has_code=no ;; esac
    run offlink link "$file" --arch "$ARCH" --emit asm -v -o one
    if [[ $OUTPUT == *"$file gets "* ]]; then uses_library=yes; fi
    [[ $has_code != "$uses_library" ]] || fail "$name on $1 $2: the backend has code: $has_code; the library is used: $uses_library"
  done
}

check_scalar float ''
check_scalar float afn
check_scalar double ''

write_kernels half i64 i128 ''
run offlink link kernels/*.bc --arch "$ARCH" -o all
for element in float double; do
  write_kernels "<2 x $element>" '<2 x i64>' '<2 x i128>' ''
  run offlink link kernels/*.bc --arch "$ARCH" -o all
done
