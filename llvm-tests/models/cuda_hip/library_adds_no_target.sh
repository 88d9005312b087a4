# An archive that is built for more GPUs than the program adds no image. One that is built only for other GPUs is
# reported.

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

export PLATFORM=hip
write_main_and_library
gpucc main.cu
ARCH=gfx908,gfx90a gpucc lib.cu
ar rc wide.a lib.o

run link_for main.o wide.a -o app
expect_output ''
expect_both_print '42 7' link_for main.o wide.a
expect_equal "$(kernels_of app)" 'gfx90a: first second'

cat >plain.cu <<'EOF'
extern "C" int library();
KERNEL first() {}
int main() { return library(); }
EOF
hipcc plain.cu
ARCH=gfx908 hipcc lib.cu
ar rc other.a lib.o

run link_for plain.o other.a -o app
expect_has "warning: other.a(lib.o): the image for gfx90a lacks \`second\`" 'has device code for gfx908'
