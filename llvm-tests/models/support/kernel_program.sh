# build_kernel_program BODY
# Builds `app` for PLATFORM, and extracts its image to `app.image`. The program's one kernel has that body and gets
# `*cell` as 63. The program then prints `*cell` in hexadecimal.
build_kernel_program() {
  cat >k.cpp <<EOF
extern "C" int printf(const char *, ...);
KERNEL k(long *cell) { $1 }
int main() { printf("%lx\n", launch(k, 63)); }
EOF
  compile_for k.cpp
  link_for k.o -o app
  offlink extract app -o app.image
}
