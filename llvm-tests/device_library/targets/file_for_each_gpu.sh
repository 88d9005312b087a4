# An object for an older GPU that has its own image goes into the newer image too, unless the two do not link together.

echo '#if __CUDA_ARCH__ < 800
__device__ long legacy(long x) { return x + 1; }
#endif
__constant__ long table[5000]; KERNEL common(long *p) { *p = table[*p]; }' >main.cu
echo 'KERNEL portable(long *p) { *p = 1; }' >portable.cu
echo '__device__ long legacy(long); KERNEL calling(long *p) { *p = legacy(*p); }' >calling.cu
echo '__constant__ long newer_table[2500]; KERNEL newer(long *p) { *p = newer_table[*p]; }' >newer.cu
echo '__constant__ long older_table[2500]; KERNEL older(long *p) { *p = older_table[*p]; }' >older.cu
ARCH=sm_75,sm_80 cudacc main.cu
ARCH=sm_75 cudacc portable.cu calling.cu older.cu
ARCH=sm_80 cudacc newer.cu

run gpulink -shared main.o portable.o -o app
expect_output ''
expect_equal "$(kernels_of app)" $'sm_80: common portable\nsm_75: common portable'

run gpulink -shared main.o calling.o portable.o -o app
expect_has "calling.o: the image for sm_80 lacks \`calling\`" 'does not link with it: undefined' legacy
expect_equal "$(kernels_of app)" $'sm_80: common portable\nsm_75: calling common portable'

run gpulink -shared main.o older.o newer.o portable.o -o app
expect_has 'bytes of constant memory, and the limit is'
expect_equal "$(kernels_of app)" $'sm_80: common newer portable\nsm_75: common older portable'

ARCH=sm_80 cudacc calling.cu
expect_error offlink link main.o calling.o --arch sm_80 -o out
expect_has 'main.o defines it only for sm_75: look for a condition in its source'
