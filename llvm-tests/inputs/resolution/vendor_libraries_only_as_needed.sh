# The vendors' bitcode libraries can be given at link time, and only what the program needs of them is linked.

cat >k.cu <<'EOF'
DEVICE float FUNCTION(float);
KERNEL k(float *p) { *p = FUNCTION(*p); }
int main() {}
EOF

libdevice=$CUDA_PATH/nvvm/libdevice/libdevice.10.bc
cudacc -DFUNCTION=__nv_expf k.cu -o nvidia.o
run offlink link nvidia.o --arch sm_80 --device-lib "$libdevice" --emit ptx -o -
expect_has ex2.approx
expect_lacks __nv_ warning

gpulink nvidia.o -Xoffload-linker "$libdevice" -o app
expect_equal "$(kernels_of app)" 'sm_80: k'

gpulink nvidia.o -Wl,--builtin-bitcode=nvptx64-nvidia-cuda="$libdevice" -o app
expect_equal "$(kernels_of app)" 'sm_80: k'

hipcc -DFUNCTION=__ocml_floor_f32 k.cu -o amd.o
run offlink link amd.o --arch gfx90a --device-lib "$ROCM_DEVICE_LIB_PATH/ocml.bc" --emit asm -o -
expect_has v_floor_f32
expect_lacks __ocml
