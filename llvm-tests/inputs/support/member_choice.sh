# The commands of member_choice.rs.

# Packs each N.ll as N.package, which N.s includes as its device code.
pack_device_code() {
  local source
  for source in *.ll; do
    llvm-as "$source"
    offlink pack --image="file=${source%.ll}.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip" -o "${source%.ll}.package"
  done
}

# Assembles 0.s to 9.s, and puts all objects but the first into three archives.
build_archives() {
  local source
  for source in *.s; do
    as "$source" -o "${source%.s}.o"
  done

  rm -f ./*.a
  ar rcs lib0.a [123].o
  ar rcs lib1.a [456].o
  ar rcs lib2.a [789].o
}

# link_and_list LINKER ARGUMENT... links a shared library, and lists its host symbols and its kernels.
link_and_list() {
  offlink wrap --linker-path="$(command -v "$1")" -shared --allow-multiple-definition "${@:2}" -o out
  nm out
  offlink inspect out
}
