# Helpers for the tests of `--offlink-gc-kernels`.

# shellcheck disable=SC2034 # The tests use it.
SECTIONS=(-ffunction-sections -fdata-sections)

# `USER(f)` defines a kernel `f_k`, and a host function `f` that alone refers to it.
cat >user.h <<'END'
#define STUB(name) KERNEL name##_k(long *p) { *p = __LINE__; }
#define LAUNCH(name) hipLaunchKernel((const void *)name##_k, {}, {}, nullptr, 0, nullptr)
#define USER(name) STUB(name) extern "C" __attribute__((noinline)) void name() { LAUNCH(name); }
END

# Compiles HIP with a section for each symbol.
compile_users() { hipcc "${SECTIONS[@]}" -include user.h "$@"; }

# expect_image FILE KERNEL...: the image in FILE has these kernels, in this order and each with `_k`, and no other.
expect_image() {
  expect_equal "$(kernels_of "$1" | sed 's/^[^ ]*: //; s/_k\b//g')" "${*:2}"
}

# expect_kept 'KERNEL...' LINK_ARGUMENT...: a program that is linked with `--gc-sections` has just these kernels, and
# registers just those.
expect_kept() {
  run gpulink -Wl,--gc-sections "${@:2}" -o app
  expect_image app "$1"
  run ./app
  expect_equal "$(awk '$2 == "kernel" { print $3 }' <<<"$OUTPUT" | LC_ALL=C sort -u | sed 's/_k$//' | xargs)" "$1"
}
