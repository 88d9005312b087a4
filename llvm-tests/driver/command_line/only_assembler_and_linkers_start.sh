# A link for CUDA and HIP starts no program but ptxas and the linkers.

echo 'KERNEL NAME() {}' >k.cu
cudacc -DNAME=a k.cu
hipcc -DNAME=b k.cu -o h.o

run strace -f -qq -z -e trace=execve -e signal=none -o log "$OFFLINK" wrap --linker-path=/usr/bin/ld -r k.o h.o -o out
expect_output ''

grep -o 'execve("[^"]*' log | sed 's|.*/||' >started
run sort -u started
expect_output ld ld.lld nvlink "${OFFLINK##*/}" ptxas
