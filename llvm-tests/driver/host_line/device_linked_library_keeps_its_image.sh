# The kernels of a library that has had its own device link, by `nvcc -dlink`, stay out of the program's image.

export PLATFORM=cuda
# shellcheck source=llvm-tests/driver/support/host_line.sh
source "$SUPPORT/host_line.sh"

write_vendor_library
nvcc -dc -arch=sm_80 vendor.cu
nvcc -dlink -arch=sm_80 vendor.o -o linked.o -L"$CUDA_PATH/lib64"
ar rc libvendor.a vendor.o linked.o

cat >main.cpp <<'EOF'
extern "C" void configure(long);

KERNEL own(long *cell) { ++*cell; }

int main() {
  configure(7);
  return launch(own, 1) != 2;
}
EOF
compile_for main.cpp

link_for main.o libvendor.a -o app
kernels_of app | grep -x 'sm_80: own'
