# `offlink run-job` refuses a job that is damaged, or that was saved with another ptxas, another build or other inputs.

cudacc "$SUPPORT/kernels.cu" -o k.o
offlink link k.o --arch sm_80 --slice none --save-jobs . -o image
mv ./*.job k.job

mkdir -p other/bin
printf '#!/bin/sh\necho release 12.9,\n' >other/bin/ptxas
chmod +x other/bin/ptxas
CUDA_PATH=$PWD/other expect_error offlink run-job k.job -o out
expect_has 'k.job: ' 'another ptxas'

head -c 40 k.job >short.job
expect_error offlink run-job short.job -o out
expect_has 'short.job: damaged job'

cp "$SUPPORT/kernels.cu" k.cu
expect_error offlink run-job k.cu -o out
expect_has 'k.cu: ' 'another build'

for blob in *.blob; do
  echo >>"$blob"
done
expect_error offlink run-job k.job -o out
expect_has 'k.job: ' 'is missing'
