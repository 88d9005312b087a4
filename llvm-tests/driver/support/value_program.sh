# Compiles a program for PLATFORM. main.o prints what two kernels get from the device function `value`. Each other
# object defines one function, for the device only. libtools.a holds wrapper.o and other.o.

cat >main.cpp <<'EOF'
#include "common.h"
BEGIN_DEVICE
extern "C" D int value() __attribute__((weak));
END_DEVICE

int main() {
  SHOW(ON_DEVICE(value()));
  SHOW(ON_DEVICE(-value()));
}
EOF

# write_device_only FILE CODE
write_device_only() {
  cat >"$1" <<EOF
#include "common.h"
#pragma omp begin declare target device_type(nohost)
extern "C" {
$2
}
END_DEVICE
EOF
}
write_device_only value.cpp 'NOINLINE D int value() { return 11; }'
write_device_only second.cpp 'D int value() { return 33; }'
write_device_only other.cpp 'D int other() { return 44; }'
write_device_only wrapper.cpp 'D int __real_value(); NOINLINE D int __wrap_value() { return 100 + __real_value(); }'

compile_for -I"$FIXTURES/slicing" ./*.cpp
ar rc libtools.a wrapper.o other.o
