# shellcheck shell=bash
# The steps of one seed of unused_kernels/. They build on prelude.sh and platforms.sh. The seed's commands.sh sets PLATFORM
# and defines compile_library, compile_main and link_objects. To repeat a seed, in its directory:
#
#   OFFLINK=offlink-22 bash -c 'source commands.sh; build_library; compile_main; link_oracle; link_ours; run_program ours'

# clear_entries OBJECT COPY: writes a copy whose offload entries point at nothing, so that they keep no kernel's stub.
clear_entries() {
  if [[ $(head -c 2 "$1") == BC ]]; then
    llvm-dis "$1" -o - |
      sed -E '/^\^/d; /section "[a-z]+_offload(ing)?_entries"/s/ptr @("[^"]*"|[^ ,]+)/ptr null/g' |
      opt -module-summary -module-hash -o "$2"
  else
    objcopy --remove-relocations='*_offload*_entries' "$1" "$2"
  fi
}

# Builds the objects and archives that a group of seeds shares: in ../library for offlink, and in ../cleared for the oracle.
build_library() (
  cd ../library || exit
  compile_library
  g++ -fPIC -shared caller.cpp -o libcaller.so

  mkdir -p ../cleared ../host-only
  for object in file?.o; do clear_entries "$object" "../cleared/$object"; done
  for directory in ../library ../cleared; do
    cd "$directory" || exit
    llvm-ar rc librest.a file2.o file3.o
    llvm-ar rc --thin libthin.a file2.o file3.o
  done
  ln -sf "$ROOT/llvm-tests/differential/support/host_link.sh" ../host-only/clang-linker-wrapper
)

# Lets the host linker alone collect the objects, on the line that offlink gets. Writes the symbols that it keeps.
link_oracle() {
  OBJECTS=../cleared B=-B../host-only link_objects -o oracle "${ORACLE_FLAGS[@]}" &&
    nm --defined-only --just-symbols oracle >oracle.symbols
}

link_ours() {
  OBJECTS=../library link_objects -o ours "${OFFLINK_OPTIONS[@]}" "$@" && offlink inspect --json ours >ours.json
}

# clang-linker-wrapper leaves the offload entries for the host linker to collect, unless that is forbidden.
link_control() { OBJECTS=../library peer link_objects -o control -Wl,-z,nostart-stop-gc; }

# Runs the program or the shared library $1. The library has `main`, so a program of no objects starts it.
run_program() {
  local program=./$1
  if [[ $IS_SHARED == true ]]; then
    program=./$1.starter
    clang -fuse-ld=lld "./$1" -Wl,--allow-shlib-undefined -o "$program"
  fi
  # A wrong kernel may never end.
  run_on timeout 300 "$program"
}
