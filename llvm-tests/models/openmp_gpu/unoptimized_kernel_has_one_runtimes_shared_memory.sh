# At -O0, a sliced link gives each kernel as much shared memory as a link in one module, which is that of one copy of
# the device runtime.
# REQUIRES: openmp-gpu

export PLATFORM=openmp-nvidia
workload --model openmp --files 2 --kernels 3
compile_for -O0 ./*.cpp

shared_memory_with_slicing() {
  link_for -O0 ./*.o "-Wl,--offlink-slice=$1" -o app
  offlink extract app -o app.cubin
  cuobjdump -res-usage app.cubin | grep -o 'SHARED:[1-9][0-9]*' | sort
}

run shared_memory_with_slicing none
one_module=$OUTPUT
run shared_memory_with_slicing kernel
expect_output "$one_module"
