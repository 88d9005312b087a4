# The registration object is added to the host link even if the command line has no `-o`.

# shellcheck source=llvm-tests/driver/support/echo_linker.sh
source "$SUPPORT/echo_linker.sh"
echo 'KERNEL k() {}' >k.cu
hipcc k.cu

linker_arguments_without_directories() {
  offlink wrap --linker-path=./echo-ld -pie k.o -lc | sed 's|.*/||'
}
run linker_arguments_without_directories
expect_output -pie offlink-registration.o k.o -lc
