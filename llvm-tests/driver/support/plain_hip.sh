# Compiles HIP without -fgpu-rdc. From clang 23 on, each such compile runs the wrapper on the file's bitcode.

export PLATFORM=hip

# `peer plain_compile ...` compiles without offlink.
plain_compile() {
  clang++ -x hip -w -nogpuinc -nogpulib --offload-arch="${ARCH:-gfx90a}" -mcode-object-version=5 ${B:+"$B"} -c "$@"
}

# Links objects that have registered their own kernels, so no wrapper runs.
plain_link() { clang++ -fuse-ld=lld "$@" -L"$OFFLINK_EMULATOR/rocm/lib" -lamdhip64; }

# describe_kernels OBJECT: prints all that HIP's runtime reads of each code object: the metadata of each kernel, and the
# name and size of each exported variable. The order of the lines within a code object carries no meaning.
describe_kernels() {
  local image
  rm -rf images
  mkdir images
  offlink extract "$1" -o images >/dev/null
  for image in images/*; do
    llvm-readelf --file-header "$image" | grep -E 'Flags|ABI Version'
    # Each kernel's record is joined into one line. offlink's code object has a note for each slice.
    llvm-readelf --notes "$image" | awk '/^(  - \.|amdhsa)/ { printf "\n" } { printf "%s", $0 }' |
      grep -E '^(  - \.|amdhsa.target)' | sort -u
    llvm-readelf --dyn-syms "$image" | awk '$4 == "OBJECT" { sub(/cuid_.*/, "cuid", $8); print $3, $8 }' | sort
  done
}

# expect_same_kernels SOURCE FLAG...: compiles the source to control.o without offlink and to ours.o with it.
expect_same_kernels() {
  peer plain_compile "$@" -cuid=same -o control.o
  rm -rf "$OFFLINK_CACHE_DIR"
  run plain_compile "$@" -cuid=same -o ours.o
  expect_output ''
  # Only offlink makes the cache.
  expect -e "$OFFLINK_CACHE_DIR"

  describe_kernels control.o >control.txt
  describe_kernels ours.o >ours.txt
  grep -q 'EF_AMDGPU\|gfx' control.txt
  diff control.txt ours.txt
}
