# The host can set an inline variable that only a later file registers with the runtime.
# FOR-EACH: PLATFORM hip cuda

cat >reader.cpp <<'EOF'
inline __constant__ long scale;
KERNEL read_scale(long *);
KERNEL read_scale(long *cell) { *cell = scale; }
EOF
cat >setter.cpp <<'EOF'
inline __constant__ long scale;
KERNEL read_scale(long *);
int main() {
  long value = 7;
  int status = RUNTIME(MemcpyToSymbol)(&scale, &value, sizeof value);
  __builtin_printf("%d %ld", status, launch(read_scale));
}
EOF
compile_for reader.cpp setter.cpp

run_beside_peer reader.o setter.o
expect_output '0 7'
