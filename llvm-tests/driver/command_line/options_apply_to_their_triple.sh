# `--device-compiler` and `--device-linker`, which clang 22 passes, apply only to the triple that they name.

echo 'KERNEL k() {}' >k.cu
cudacc k.cu
hipcc k.cu -o h.o

run wrap k.o h.o --dry-run -o out \
  --device-compiler=nvptx64-nvidia-cuda={-O3,-Xcuda-ptxas,-maxrregcount=32,--cuda-feature=+ptx85} \
  --device-linker=amdgcn-amd-amdhsa=--defsym=a=1 \
  --device-linker=nvptx64-nvidia-cuda=-plugin-opt=-force-import-all
expect_has 'lto<O3>, features [+ptx8' 'lto<O2>, features []' '-O3 -maxrregcount=32'
expect_count 1 --defsym=a=1
