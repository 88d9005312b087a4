# In lld's place, offlink refuses an unknown option, and warns of each LTO option that it ignores.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"
write_two_kernels >k.cpp
old_compile -fgpu-rdc k.cpp

expect_error old_link -fgpu-rdc k.o -Xoffload-linker --no-such-option -o out
expect_has --no-such-option

for option in --lto-debug-pass-manager -plugin-opt=sample-profile=x --lto-CGO0; do
  run old_link -fgpu-rdc k.o -Xoffload-linker "$option" -o out
  expect_has "warning: $option is ignored"
done
