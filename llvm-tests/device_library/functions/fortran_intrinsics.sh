# Each of Fortran's elemental math intrinsics gives the host's results in a target region, whether or not flang has
# linked ROCm's libraries into the object.
# REQUIRES: llvm19 || llvm22
# FOR-EACH: KIND 4 8
# FOR-EACH: LIBRARIES linked left-out

flang=(flang-new -O2 -fopenmp --offload-arch=gfx90a)
compile=("${flang[@]}" -DKIND="$KIND" -c "$FIXTURES/device-library/intrinsics.F90")
if ((V > 19)); then
  # ROCm 6.3 loads no newer code object.
  compile+=(-mcode-object-version=5)
  if [[ $LIBRARIES == left-out ]]; then compile+=(-nogpulib); fi
fi
"${compile[@]}"

# flang reads no configuration file, so it is told of the runtime's directories here.
run offlink run -- "${flang[@]}" intrinsics.o -L"$OPENMP_LIBRARIES" -Wl,-rpath,"$OPENMP_LIBRARIES" \
  -Wl,--device-linker=-L"$OPENMP_LIBRARIES/amdgcn-amd-amdhsa" -fuse-ld=lld -o app
run "$OFFLINK_EMULATOR/on-gfx90a" ./app
expect_output "0 wrong of $((V > 19 ? 219 : 159))"
