# What a shared library or a program exports can be launched from outside, so its kernels stay.

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
cat >library.cu <<'EOF'
#pragma GCC visibility push(hidden)
STUB(api) STUB(extra) USER(hidden)
#pragma GCC visibility pop
extern "C" void api() { LAUNCH(api); }
extern "C" void extra() { LAUNCH(extra); }
EOF
echo 'USER(member)' >member.cu
echo 'int main() {}' >main.cu
compile_users library.cu member.cu main.cu
llvm-ar rc libmember.a member.o
echo '{ global: api; local: *; };' >version.map
echo '{ extra; };' >dynamic.list

# expect_library 'KERNEL...' LINK_ARGUMENT...
expect_library() {
  run gpulink -shared library.o -Wl,--whole-archive libmember.a -Wl,--no-whole-archive,--gc-sections "${@:2}" -o lib.so
  expect_image lib.so "$1"
}
expect_library 'api extra member'
expect_library 'api extra' -Wl,--exclude-libs,libmember.a
expect_library api -Wl,--version-script=version.map -fuse-ld=mold

# Some linkers export a bitcode member's symbols in spite of --exclude-libs.
compile_users -flto member.cu
llvm-ar rc libmember.a member.o
expect_library 'api extra member' -flto -fuse-ld=lld -Wl,--exclude-libs,libmember.a

expect_kept '' main.o library.o
expect_kept 'api extra' main.o library.o -rdynamic
expect_kept api main.o library.o '-Wl,--export-dynamic-symbol=ap*'
expect_kept extra main.o library.o -Wl,--dynamic-list=dynamic.list

# GNU ld also exports what the libraries behind those on its command line use.
mkdir deep
echo 'void extra(void); void inner(void) { extra(); }' >inner.c
echo 'void inner(void); void outer(void) { inner(); }' >outer.c
clang -shared -fPIC inner.c -o deep/libinner.so
# shellcheck disable=SC2016 # The dynamic loader expands it.
clang -shared -fPIC outer.c -Ldeep -linner -Wl,-rpath,'$ORIGIN/deep' -o libouter.so
expect_kept extra main.o library.o -fuse-ld=bfd -Wl,--no-as-needed ./libouter.so
