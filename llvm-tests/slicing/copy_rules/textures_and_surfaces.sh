# A texture or surface reference is in the same slice as every kernel that reads it.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.cu <<'EOF'
template <class T, int = 1, int = 0> struct __attribute__((device_builtin_texture_type)) texture { int handle; };
template <class T, int = 1> struct __attribute__((device_builtin_surface_type)) surface { int handle; };
texture<float> picture;
surface<void, 2> canvas;

struct Four { float x, y, z, w; };
__device__ Four fetch(texture<float>, int) asm("llvm.nvvm.tex.unified.1d.v4f32.s32");
__device__ int load(surface<void, 2>, int, int) asm("llvm.nvvm.suld.2d.i32.zero");

KERNEL both(float *p, int i) { *p = fetch(picture, i).x + load(canvas, i, i); }
KERNEL one(float *p, int i) { *p = fetch(picture, i).y; }
KERNEL apart() {}
EOF
cudacc k.cu

save_slices ptx k.o --arch sm_80
run cat slices/0
expect_has '.texref picture' '.surfref canvas' '.entry both' '.entry one'
expect_slices_with 1 picture
expect_equal "$(kernels_of out)" 'sm_80: apart both one'
