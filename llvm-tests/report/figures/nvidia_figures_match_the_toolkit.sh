# On each NVIDIA architecture, a report's figures agree with cuobjdump, ptxas and NVIDIA's occupancy calculator.

clang++ -w -I"$CUDA_PATH/include" "$FIXTURES/report/occupancy.cpp" -o occupancy

architectures=(sm_70 sm_75 sm_80 sm_86 sm_89 sm_90)
if ((V != 19)); then
  architectures+=(sm_100 sm_120)
fi

for arch in "${architectures[@]}"; do
  echo "checking $arch"
  ARCH=$arch cudacc "$FIXTURES/report/shapes.cu"
  run offlink link shapes.o --arch "$arch" --ptxas-arg=-v --report r.json -o image
  expect_equal "$(jq '.targets[0].kernels | length' r.json)" 25

  "$SUPPORT/check_figures.py" ptxas r.json <<<"$OUTPUT"
  cuobjdump -res-usage image | "$SUPPORT/check_figures.py" cuobjdump r.json
done
