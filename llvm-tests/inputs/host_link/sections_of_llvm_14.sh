# Device code in LLVM 14's sections, named .llvm.offloading.<triple>.<arch>, is linked, and those sections are stripped.

ompcc "$FIXTURES"/example/*.c
section=.llvm.offloading.x86_64-pc-linux-gnu.generic
for name in main physics; do
  offlink extract "$name.o" -o "$name.bc"
  llvm-objcopy -R .llvm.offloading --add-section "$section=$name.bc" \
    --set-section-flags "$section=alloc,readonly" "$name.o"
done
ar rcs libphysics.a physics.o

link_run_and_list_sections() {
  omplink main.o "$@" -o app
  ./app
  llvm-readelf -S app
}

check() {
  run link_run_and_list_sections "$@"
  expect_has 'energy 332833500'
  expect_lacks offloading.x86_64 stripped
}

check physics.o
check -L. -lphysics
check -Wl,--whole-archive libphysics.a -Wl,--no-whole-archive
