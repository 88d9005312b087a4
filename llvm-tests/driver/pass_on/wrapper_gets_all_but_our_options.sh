# A link that no build of offlink can read goes to the real wrapper with one warning. offlink's own options are left
# out, wherever they stand, and options that only a newer clang knows do not stop the link.

# shellcheck source=llvm-tests/driver/support/pass_on.sh
source "$SUPPORT/pass_on.sh"
export PLATFORM=hip
write_program
compile_for main.cpp
make_newer main.o
install_newer clang-linker-wrapper

expect_passed_on() {
  rm -f app received
  run link_for "$@" -o app
  expect_output "$WARNING clang-linker-wrapper"
  run cat received
  expect_lacks --offlink- --wrapper-jobs=1
  run run_on ./app
  expect_output 42
}

echo '--offlink-cache=off -z now' >inner.rsp
echo '-Wl,@inner.rsp' >outer.rsp
OFFLINK_FLAGS='--offlink-slice=none --wrapper-jobs=1' expect_passed_on main.o \
  -Wl,--offlink-slice=kernel -Xoffload-linker --offlink-remote-cache-mode=read-only
expect_passed_on main.o @outer.rsp
run llvm-readelf -d app
expect_has NOW

ar rc libmain.a main.o
for option in --future --device-compiler=--future --wrapper-jobs=--future --offload-opt=--future; do
  expect_passed_on -L. -Wl,--whole-archive -lmain -Wl,--no-whole-archive -Wl,"$option"
  run cat received
  expect_has "$option"
done

expect_error link_for main.o -Wl,--offlink-fallback=off -o out
expect_has 'main.o: the bitcode is too new'
OFFLINK_FLAGS=--offlink-fallback=off expect_error link_for main.o -Wl,--offload-opt=--future -o out
expect_has 'main.o: the bitcode is too new'
