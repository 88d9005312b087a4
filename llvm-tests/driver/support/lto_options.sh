# Inputs for the tests of LTO's options.

# Makes k.o, which has one HIP kernel.
compile_one_kernel() {
  echo 'KERNEL k(int *p) { *p = 1; }' >k.hip
  hipcc k.hip
}

# Links k.o verbosely, with one option for the device linker.
link_with_option() {
  gpulink -shared k.o -Xoffload-linker "$1" -Wl,--wrapper-verbose -o lib.so
}

# write_two_kernels CALLING_CONVENTION prints two kernels with nothing in common. The first has two callees, of which
# the inliner may take `square`.
write_two_kernels() {
  cat <<EOF
define internal i32 @square(i32 %a) {
  %b = mul i32 %a, %a
  ret i32 %b
}

define internal i32 @apart(i32 %a) noinline {
  %b = udiv i32 77, %a
  ret i32 %b
}

define $1 void @first(ptr %p) {
  %x = load i32, ptr %p
  %y = call i32 @square(i32 %x)
  %z = call i32 @square(i32 %y)
  %w = call i32 @apart(i32 %z)
  store i32 %w, ptr %p
  ret void
}

define $1 void @second(ptr %p) {
  store i32 2, ptr %p
  ret void
}
EOF
}

link_amd() { offlink link amd.ll --arch gfx90a "$@"; }
link_nvidia() { offlink link nvidia.ll --arch sm_80 "$@"; }
