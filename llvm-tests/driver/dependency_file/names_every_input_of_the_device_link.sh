# A dependency file names each kind of file that only the device link reads, and no file that the link writes.

functions=(archived named thin own builtin)
for function in "${functions[@]}"; do
  echo "int $function(void) { return 1; }" >"$function.c"
  clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -O2 -flto -nogpulib -c "$function.c" -o "$function.bc"
  echo "extern \"C\" __device__ int $function(); KERNEL use_$function(int *p) { *p = $function(); }" >>k.hip
done
hipcc k.hip
llvm-ar rcs libarchived.a archived.bc
mkdir lib
llvm-ar rcs lib/libnamed.a named.bc
llvm-ar rcs --thin libthin.a thin.bc
echo '@inner.options' >outer.options
echo '-inline-threshold=100' >inner.options
echo '{ global: *; };' >device.map
echo '{ global: *; };' >host.map
echo 'use_own' >order.txt
# The map of an earlier link is an output.
touch --date=yesterday device.out

device=(libarchived.a -Llib -lnamed libthin.a --version-script=device.map)
device+=(--symbol-ordering-file order.txt -Map=device.out)
wrap -shared k.o -o out --version-script host.map --dependency-file=out.d "${device[@]/#/--device-linker=}" \
  --offlink-device-lib=own.bc --builtin-bitcode=amdgcn-amd-amdhsa=builtin.bc -mllvm=@outer.options

run sort <(sed -n '2,$s/:$//p' out.d)
expect_output "$(printf '%s\n' k.o host.map libarchived.a lib/libnamed.a libthin.a thin.bc own.bc builtin.bc \
  device.map order.txt {inner,outer}.options | sort)"

echo 'KERNEL k(int *p) { *p = 1; }' >k.cu
cudacc k.cu
echo '-O2' >ptxas.options
wrap -shared k.o -o out -dependency-file out.d --ptxas-arg=--options-file=ptxas.options
run sort <(sed -n '2,$s/:$//p' out.d)
expect_output k.o ptxas.options
