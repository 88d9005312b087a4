# Any host linker can link the CPU target's image, also with host LTO.

export PLATFORM=cpu
# shellcheck source=llvm-tests/driver/support/host_line.sh
source "$SUPPORT/host_line.sh"
write_caller_of_value
compile_for -I"$FIXTURES/generated" main.cpp

# Only host code defines this function, so the image takes it from the archive, as machine code or as bitcode.
echo 'long value(long x) { return x + 3; }' >value.c
clang -fPIC -c value.c
ar rc libplain.a value.o
clang -fPIC -flto -c value.c
llvm-ar rc liblto.a value.o

check() {
  omplink main.o "$@" -o app
  run ./app
  expect_output '3 3'
}

for linker in bfd gold lld mold; do
  check -fuse-ld="$linker" libplain.a
  check -fuse-ld="$linker" -flto liblto.a
done
