# A link with the options of DPC++'s driver registers valid SPIR-V with its properties, and a second link finds every
# image in the cache.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

sycl_object "$CONSTANTS"
options=-Wl,--sycl-backend-compile-options=-g,--llvm-spirv-options=-spirv-max-version=1.5,--offlink-stats

dpcpp_link k.o "$options,--sycl-post-link-options=-split=kernel,--sycl-dump-device-code=images" -o cold
run dpcpp_link k.o "$options,-sycl-module-split-mode=kernel" -o app
expect_has 'cache hits: 3, cache misses: 0'
cmp cold app

for image in images/*; do
  spirv-val "$image"
done
run spirv-dis images/cold_0.spv
expect_has 'SpecId 2' 'OpSpecConstant %uint 4294967289'

run ./app
expect_count 3 'image 1.2 model 4 format 0 for spir64 [-g] [] magic 7230203'
expect_has 'entry 1 model 8 scalars' 'SYCL/devicelib req mask: DeviceLibReqMask = 0'
grep -q 'SYCL/specialization constants default values: all = 104 01 f9 ff ff ff 00 00 00 00 00 00 04 40$' <<<"$OUTPUT"
