# offlink's options work after -Xoffload-linker with the new driver, as they do with the old HIP driver. A library or a
# pipeline for one triple reaches only that triple.

echo 'DEVICE int value(); KERNEL k(int *p) { *p = value(); }' >k.hip
echo 'DEVICE int value() { return 1; }' >value.hip
hipcc k.hip value.hip
offlink extract value.o -o value.bc

run gpulink -shared k.o value.o -Xoffload-linker --offlink-report=k.json -Xoffload-linker --wrapper-verbose -o lib.so
expect_has 'cache miss'
expect_equal "$(jq -r '[.. | .symbol? // empty] | index("k") != null' k.json)" true

run gpulink -shared k.o -Xoffload-linker-amdgcn-amd-amdhsa --offlink-device-lib=value.bc -Wl,--wrapper-verbose \
  -Xoffload-linker-amdgcn-amd-amdhsa '--offlink-passes=lto<O1>' \
  -Xoffload-linker-nvptx64-nvidia-cuda '--offlink-passes=lto<O3>' -o lib.so
expect_has 'lto<O1>'
expect_error gpulink -shared k.o -Xoffload-linker-nvptx64-nvidia-cuda --offlink-device-lib=value.bc -o out
expect_has undefined value

expect_error gpulink -shared k.o value.o -Xoffload-linker --offlink-misspelled -o out
expect_has 'unknown option --offlink-misspelled'
