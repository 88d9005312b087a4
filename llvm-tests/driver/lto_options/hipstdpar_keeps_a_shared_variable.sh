# With --hipstdpar, a variable that two files share keeps its one definition. If the program were sliced, LLVM would
# empty the slice that holds only the variable, and give each kernel's slice a variable of its own.

cat >a.hip <<'EOF'
__device__ int total = 0x55443322;
KERNEL add(int *p) { total += *p; }
EOF
cat >b.hip <<'EOF'
extern __device__ int total;
KERNEL fetch(int *p) { *p = total; }
EOF
mkdir -p headers/thrust headers/rocprim
touch headers/hipstdpar_lib.hpp

for driver in --no-offload-new-driver --offload-new-driver; do
  flags=("$driver" --hipstdpar --hipstdpar-{,thrust-,prim-}path=headers -w)
  hipcc "${flags[@]}" a.hip b.hip
  OFFLINK_FLAGS+=' --wrapper-verbose --offlink-slice=kernel' \
    run clang++ "$B" -O2 -fgpu-rdc --offload-arch=gfx90a "${flags[@]}" --hip-link -no-hip-rt -shared a.o b.o -o lib.so

  # The new driver passes the option to the link only from clang 23 on.
  if [[ $driver == --no-offload-new-driver ]] || ((V >= 23)); then
    expect_has '-amdgpu-enable-hipstdpar needs the whole program'
  else
    expect_lacks '-amdgpu-enable-hipstdpar needs the whole program'
  fi
  expect_equal "$(kernels_of lib.so)" 'gfx90a: add fetch'

  rm -rf images
  mkdir images
  offlink extract lib.so -o images
  run llvm-objdump -s -j .data images/*
  # Clang 19 drops the initializer while it compiles, whatever links the program.
  if ((V >= 22)); then
    expect_has ' 22334455 '
  fi
done
