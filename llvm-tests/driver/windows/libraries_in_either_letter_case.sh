# The options of lld-link that name libraries are followed, with a dash or a slash and in either letter case.

# shellcheck source=llvm-tests/driver/support/windows.sh
source "$SUPPORT/windows.sh"

# check KERNELS LINK_ARGUMENT...
check() {
  rm -f a.exe
  run link_for_windows "${@:2}"
  expect_output ''
  expect_equal "$(kernels_of a.exe)" "gfx90a: $1"
}

check 'first second' -out:a.exe -libpath:libs k.lib
check 'first second' /OUT:a.exe /LIBPATH:libs /DEFAULTLIB:k
check 'first idle second' /Out:a.exe "$PWD/lib.obj" /WHOLEARCHIVE:libs/idle.lib
check 'first idle second' /out:a.exe /wholearchive libs/k.lib
