# `--compress` gives a CUDA fat binary the headers that `fatbinary --compress-all` of the same toolkit writes: those of LZ4
# for CUDA 12, and of zstd for CUDA 13. A level asks for zstd, as `--compress-mode=size` does. cuobjdump and offlink both
# unpack each member to the bytes that it has without compression.
# FOR-EACH: RELEASE 12 13

# shellcheck source=llvm-tests/support/cuda_releases.sh
source "$ROOT/llvm-tests/support/cuda_releases.sh"
use_cuda "$RELEASE"

# One architecture of each kind of header. Each file of PTX gives a cubin and itself.
architectures=(sm_80 sm_90a)
if ((V >= 21)); then
  architectures+=(sm_100)
fi
for arch in "${architectures[@]}"; do
  printf '%s\n' '' '.version 8.8' ".target $arch" '.address_size 64' '.visible .entry k()' '{' 'ret;' '}' >k.ptx
  offlink pack "--image=file=k.ptx,triple=nvptx64-nvidia-cuda,arch=$arch,kind=cuda" -o - >>package
done

# link_into DIRECTORY OPTION...: writes a fat binary there, with the members that offlink and cuobjdump find in it.
link_into() {
  mkdir "$1"
  offlink wrap --cuda-path="$TOOLKIT" --emit-fatbin-only "${@:2}" package -o "$1/fatbin"
  offlink extract "$1/fatbin" -o "$1/members" >"$1.list"
  (cd "$1" && cuobjdump --extract-elf all --extract-ptx all fatbin >/dev/null)
  expect_equal "$(find "$1" -maxdepth 1 -name 'fatbin.*' | wc -l)" $((2 * ${#architectures[@]}))
}
link_into plain

images=()
while read -r file; do
  member=${file##*sm_}
  kind=${member#*.}
  images+=("--image3=kind=${kind/cubin/elf},sm=${member%.*},file=$file")
done <plain.list

# expect_like_fatbinary DIRECTORY MODE FLAGS: the cubin for sm_80 has those flags, as with that mode of `fatbinary`.
expect_like_fatbinary() {
  diff -r --exclude=fatbin plain "$1"
  expect "$(wc -c <"$1/fatbin")" -lt $(($(wc -c <plain/fatbin) / 2))

  fatbinary -64 --compress-all --compress-mode="$2" --create theirs "${images[@]}"
  run python3 "$SUPPORT/fat_binary_headers.py" "$1/fatbin"
  expect_has "kind 2 version 257 flags $3 "
  expect_equal "$OUTPUT" "$(python3 "$SUPPORT/fat_binary_headers.py" theirs)"
}
lz4=0x2011
zstd=0x8011

link_into default --compress
expect_like_fatbinary default default "$(if ((RELEASE == 12)); then echo "$lz4"; else echo "$zstd"; fi)"

link_into low --compress --compression-level=1
link_into high --compress --compression-level=19
expect_like_fatbinary high size "$zstd"
expect "$(wc -c <high/fatbin)" -lt "$(wc -c <low/fatbin)"

# As for HIP, a level alone compresses nothing.
link_into only_level --compression-level=19
cmp plain/fatbin only_level/fatbin
