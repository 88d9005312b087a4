# Each exported alias of a kernel is a kernel of the image, also through a chain of aliases or for a private kernel.

# check GPU CALLING_CONVENTION
check() {
  local mode
  cat >k.ll <<EOF
@first = alias void (ptr), ptr @library.scale
@second = weak alias void (ptr), ptr @between
@between = internal alias void (ptr), ptr @first
@other = alias void (ptr), ptr @exported

define private $2 void @library.scale(ptr %out) {
  store i32 7, ptr %out
  ret void
}

define $2 void @exported(ptr %out) {
  store i32 8, ptr %out
  ret void
}
EOF
  for mode in auto kernel none; do
    offlink link k.ll --arch "$1" --slice "$mode" -o image
    expect_equal "$(kernels_of image)" "$1: exported first other second"
  done
}

check sm_80 ptx_kernel
check gfx90a amdgpu_kernel
