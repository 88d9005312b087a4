# `offlink doctor` links a program for each target that the installed tools allow, and says why it tried no others. It
# also says which of clang's device links reach offlink.

run offlink doctor
# The columns are aligned with spaces.
OUTPUT=$(tr -s ' ' <<<"$OUTPUT")

expect_has 'release 12' 'OpenMP on the CPU linked, and ran' 'CUDA for sm_80 linked' 'HIP for gfx90a linked'
expect_lacks FAILED
# The device runtime that the tests have for LLVM 22 is not where clang looks by itself.
if ((V == 19 || V == 21)); then
  expect_has 'OpenMP for sm_80 linked' 'OpenMP for gfx90a linked'
else
  expect_has 'OpenMP for sm_80 not tried: it needs the device runtime'
fi
if ((V >= 22)); then
  expect_has 'SYCL for SPIR-V linked'
else
  expect_has 'SPIR-V not tried: it needs the LLVM 22 build'
fi

cuda_route="the new driver's clang-linker-wrapper"
if ((V == 19)); then
  cuda_route='does not reach offlink'
fi

hip_route="the old driver's lld"
if ((V >= 23)); then
  hip_route="the new driver's clang-linker-wrapper"
fi

# The first such section is about the clang of this build's LLVM.
expect_has 'Device links of '
routes=${OUTPUT#*'Device links of '}
routes=${routes%%'Device links of '*}
grep "HIP, -fgpu-rdc $hip_route: reaches offlink$" <<<"$routes"
OUTPUT=$(grep -m1 'CUDA, -fgpu-rdc' <<<"$routes")
expect_has "$cuda_route"
