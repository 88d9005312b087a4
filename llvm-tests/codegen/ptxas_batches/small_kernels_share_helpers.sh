# ptxas gives each slice a copy of its helper for division. So small kernels that divide share a slice, and the image has
# few copies.

for ((k = 0; k < 32; k++)); do
  echo "KERNEL k$k(double *p) { p[0] = p[1] / p[2] + $k; }"
done >k.cu
cudacc k.cu
offlink link k.o --arch sm_80 -o image

copies=$(llvm-readelf --symbols image | grep -c 'FUNC.*cuda_sm20_div')
expect "$copies" -ge 1
expect "$copies" -le 4
