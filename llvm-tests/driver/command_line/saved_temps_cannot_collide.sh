# `-save-temps` keeps each stage beside the output, so neither inputs nor outputs with equal file names collide.

mkdir a b
echo 'KERNEL a() {}' >a/x.cu
echo 'KERNEL b() {} int main() {}' >b/x.cu
cudacc a/x.cu -o a/x.o
cudacc b/x.cu -o b/x.o

gpulink a/x.o b/x.o -save-temps -o a/app
gpulink b/x.o -save-temps -o b/app

for stage in input0.bc input1.bc slice0.preopt.bc slice1.postopt.bc slice1.ptx slice1.cubin img; do
  expect -e "a/app.nvptx64-nvidia-cuda.sm_80.$stage"
done
expect -e b/app.registration.o
expect -e b/app.cuda.fatbin
expect_equal "$(kernels_of a/app)" 'sm_80: a b'
