# Builds HIP programs with clang's old offloading driver, which runs lld for the device link and uses no wrapper.

old_clang() {
  clang++ -O2 -w -nogpuinc -nogpulib --offload-arch=gfx90a -mcode-object-version=5 --no-offload-new-driver "$@"
}

# Compiles C++ files as HIP, with the fixtures' `launch`.
old_compile() {
  old_clang -x hip -include "$FIXTURES/runtime/launch.h" -c "$@"
}

# Links a program with offlink, or with the real lld under `peer`.
old_link() {
  old_clang ${B:+"$B"} --hip-link "$@" -L"$OFFLINK_EMULATOR/rocm/lib" -lamdhip64 -Wl,--allow-shlib-undefined
}

# Compiles C++ files as `old_compile` does and links them, in one run of clang.
old_compile_and_link() {
  old_link -x hip -include "$FIXTURES/runtime/launch.h" "$@" -x none
}
