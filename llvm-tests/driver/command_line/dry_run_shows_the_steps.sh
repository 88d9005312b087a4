# `--dry-run` shows the inputs, the pipeline and the command line of each tool, and writes no output.

echo 'KERNEL k() {}' >k.cu
cudacc k.cu

run wrap k.o --dry-run --opt-level=O1 --device-debug --ptxas-arg=-v -o out
expect_has 'takes k.o' 'lto<O1>'
expect_has 'ptxas" -m64 -arch sm_80 -O1 -lineinfo -v -c' 'nvlink" -arch sm_80' 'registration.o k.o -o out'
expect ! -e out
