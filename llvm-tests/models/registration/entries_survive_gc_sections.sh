# The offload entries of OpenMP and HIP survive `--gc-sections` in each host linker.

ompcc -ffunction-sections -fdata-sections "$FIXTURES"/example/*.c
hipcc -fdata-sections "$FIXTURES/runtime/entries.hip"

check_with() {
  omplink main.o physics.o "$@" -Wl,--gc-sections -o app
  run ./app
  expect_has energy

  gpulink entries.o "$@" -Wl,--gc-sections -o app
  run ./app
  expect_has 'kernel kernel' 'variable constant' texture
}

check_with -fuse-ld=bfd
check_with -fuse-ld=lld
check_with -fuse-ld=bfd -Wl,-z,start-stop-gc
