# shellcheck shell=bash disable=SC2154
# The steps of one seed. They build on prelude.sh and platforms.sh, and cuts/trial.rs puts the seed's settings
# before them. To repeat a seed's links in its directory:
#
#   OFFLINK=offlink-22 bash -c 'source commands.sh; source $ROOT/llvm-tests/support/prelude.sh
#     compile_all; link_both_ways *.o'

# compile SUFFIX FLAG...: compiles each source to a file with that suffix.
compile() {
  local source
  for source in source*.cpp; do
    clang++ -x "$PLATFORM" --offload-arch="$PROCESSOR" --cuda-path="$CUDA_PATH" -w -nogpuinc -nogpulib -fgpu-rdc \
      --offload-new-driver -foffload-lto -Xclang -fcuda-allow-variadic-functions -I"$FIXTURES/cuts" \
      "${COMPILE_FLAGS[@]}" -c "$source" -o "${source%.cpp}.$1" "${@:2}"
  done
}
compile_all() { compile o; }
compile_device() { compile bc --offload-device-only -emit-llvm; }

# Writes the image $1 if the link succeeds, and beside it what the test reads.
link_image() {
  offlink link --arch "$PROCESSOR" --slice "$SLICE_MODE" --shard-size "$SHARD_SIZE" --cache off -v "${LINK_FLAGS[@]}" \
    "${LLVM_OPTIONS[@]/#/--mllvm=}" "${REMARKS[@]}" -o "$@" &>"$1.log" || return 0
  # GNU's demangler, which gdb and perf use, accepts fewer suffixes than LLVM's.
  nm --just-symbols "$1" | c++filt >"$1.names"
  if [[ $PLATFORM == cuda ]]; then cuobjdump -res-usage "$1" >"$1.usage"; fi
}

# Links the images `cut` and `uncut` from the given inputs. If those are optimized as shards, also links `unsharded`.
link_both_ways() {
  link_image cut --piece-size "$PIECE_SIZE" "$@"
  # By default offlink cuts only large slices, and few of these programs have one.
  link_image uncut "$@"
  if grep -q ' pieces$' uncut.log; then link_image uncut --piece-size 1000000000 "$@"; fi
  if ((SHARD_SIZE > 0)); then SHARD_SIZE=0 link_image unsharded --piece-size 1000000000 "$@"; fi
}

# link_objects NAME OPTION...: links the host program NAME.app, if it can.
link_objects() {
  local option options=()
  for option in "${LLVM_OPTIONS[@]}"; do options+=(-Xoffload-linker "-plugin-opt=$option"); done
  link_for "${LINK_FLAGS[@]}" "${options[@]}" source*.o "${@:2}" -o "$1.app" &>"$1.app.log" || true
}

# Links the host program with offlink. $1 is `cut` or `uncut`.
link_program() {
  local settings=-Wl,--offlink-cache=off,--offlink-slice=$SLICE_MODE,--offlink-shard-size=$SHARD_SIZE
  if [[ $1 == cut ]]; then settings+=,--offlink-piece-size=$PIECE_SIZE; fi
  link_objects "$1" "$settings"
}

# Links the host program with clang-linker-wrapper.
link_control() { peer link_objects control; }

# Runs $1.app, and leaves its output in $1.printed. A wrong kernel may never end.
run_program() { run_on timeout 300 "./$1.app" &>"$1.printed" || echo "exit status $?" >>"$1.printed"; }

# Builds the program for the host alone, and leaves its output in `expected`.
run_reference() {
  clang++ -w -DREFERENCE -I"$FIXTURES/cuts" -fuse-ld=lld source*.cpp -o reference
  ./reference >expected
}
