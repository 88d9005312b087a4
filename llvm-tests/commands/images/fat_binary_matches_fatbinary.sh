# A CUDA fat binary has the same bytes as the one that NVIDIA's `fatbinary` makes from the same members: for every
# architecture, with debug information, and with PTX. offlink also reads the members that `fatbinary` has compressed.
# FOR-EACH: RELEASE 12 13

# shellcheck source=llvm-tests/support/cuda_releases.sh
source "$ROOT/llvm-tests/support/cuda_releases.sh"
use_cuda "$RELEASE"

# pack FILE ARCH...: adds the file to `package`, once for each architecture.
pack() {
  local arch images=()
  for arch in "${@:2}"; do
    images+=("--image=file=$1,triple=nvptx64-nvidia-cuda,arch=$arch,kind=cuda")
  done
  offlink pack "${images[@]}" -o - >>package
}

# expect_same_as_fatbinary COUNT: links `package` into a fat binary, which must have that many members.
expect_same_as_fatbinary() {
  local file member kind images=()
  offlink wrap --cuda-path="$TOOLKIT" --emit-fatbin-only package -o ours
  # The members are printed in their order, with names that end like `sm_90a.cubin`.
  for file in $(offlink extract ours -o members); do
    member=${file##*sm_}
    kind=${member#*.}
    images+=("--image3=kind=${kind/cubin/elf},sm=${member%.*},file=$file")
  done
  expect_equal "${#images[@]}" "$1"
  fatbinary -64 --compress=false --create theirs "${images[@]}"
  cmp ours theirs

  mkdir compressed
  fatbinary -64 --compress-all --create compressed/ours "${images[@]}"
  expect "$(wc -c <compressed/ours)" -lt "$(wc -c <ours)"
  offlink extract compressed/ours -o compressed/members
  diff -r members compressed/members
  rm -r package members compressed
}

echo 'define ptx_kernel void @k(ptr %p) { store i32 1, ptr %p  ret void }' >k.ll
clang --target=nvptx64-nvidia-cuda -w -emit-llvm -c k.ll -o k.bc
mapfile -t architectures < <(known_architectures)
expect "${#architectures[@]}" -ge 7
pack k.bc "${architectures[@]}"
expect_same_as_fatbinary "${#architectures[@]}"

# One architecture of each kind of header.
architectures=(sm_80 sm_90 sm_90a)
if ((V >= 21)); then
  architectures+=(sm_100 sm_100f sm_120a)
fi

echo '__attribute__((nvptx_kernel)) void k(int *p) { *p = 1; }' >k.c
for level in -g -gline-tables-only; do
  clang --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-feature=+ptx80 "$level" -emit-llvm -c k.c -o debug.bc
  pack debug.bc "${architectures[@]}"
  expect_same_as_fatbinary "${#architectures[@]}"
  run llvm-readelf --sections <(offlink extract ours --arch sm_90a -o -)
  expect_has .debug_line
done

# This PTX has no comment and no indentation, which `fatbinary` would remove. Each file gives a cubin and itself.
for arch in "${architectures[@]}"; do
  printf '%s\n' '' '.version 8.8' ".target $arch" '.address_size 64' '.visible .entry k()' '{' 'ret;' '}' >k.ptx
  pack k.ptx "$arch"
done
expect_same_as_fatbinary $((2 * ${#architectures[@]}))
