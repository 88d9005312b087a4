# The device runtime's RPC client is in the image only if the program calls the host, as with clang-linker-wrapper.
# libomptarget starts a server thread for an image that has it. The runtime of LLVM 19 has no client.
# REQUIRES: llvm21 || llvm22

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

cat >k.cpp <<'EOF'
extern "C" int printf(const char *, ...);
extern "C" unsigned long long __llvm_omp_host_call(void *function, void *data, unsigned long size);

static unsigned long long twice(void *data) { return 2 * *(int *)data; }

int main(int one, char **) {
  unsigned long long function = (unsigned long long)twice;
  int value = 20 + one;
#pragma omp target map(tofrom : value) firstprivate(function)
  {
#if CALLS_HOST && __AMDGPU__
    value = __llvm_omp_host_call((void *)function, &value, sizeof value);
#else
    value *= 2;
#endif
  }
  printf("%d\n", value);
}
EOF
export PLATFORM=openmp-amd

# check_client COUNT LINK_COMMAND...
check_client() {
  expect_prints 42 "${@:2}"
  offlink extract app -o app.image
  run llvm-nm --dynamic app.image
  expect_count "$1" __llvm_rpc_client
}

for calls_host in 0 1; do
  compile_for -DCALLS_HOST="$calls_host" k.cpp
  check_client "$calls_host" peer link_for k.o
  check_client "$calls_host" link_for k.o
  check_client "$calls_host" link_for k.o -Wl,--offlink-slice=none
done

# A use that is not in bitcode keeps the client too.
compile_for -DCALLS_HOST=0 k.cpp
check_client 1 link_for k.o -Xoffload-linker --undefined=__llvm_rpc_client
