# Compiles a HIP program to COFF objects. main.obj has the kernel `first`, and calls lib.obj, which has `second`.
# Nothing needs idle.obj, which has `idle`.

cat >main.cu <<'EOF'
KERNEL first() {}
extern "C" int library();
int main() { return library(); }
EOF
cat >lib.cu <<'EOF'
KERNEL second() {}
extern "C" int library() { return 0; }
EOF
echo 'KERNEL idle() {}' >idle.cu
cat >stubs.c <<'EOF'
int atexit() { return 0; }
int __hipRegisterFatBinary() { return 0; }
int __hipUnregisterFatBinary() { return 0; }
int __hipRegisterFunction() { return 0; }
int __hipRegisterVar() { return 0; }
int __hipPopCallConfiguration() { return 0; }
int hipLaunchKernel() { return 0; }
int _fltused;
EOF

# Clang refuses -fPIC for Windows, and ignores the empty argument that is left in its place.
RDC=("${RDC[@]/-fPIC}")
for name in main lib idle; do
  hipcc --target=x86_64-pc-windows-msvc "$name.cu" -o "$name.obj"
done
clang --target=x86_64-pc-windows-msvc -w -c stubs.c -o stubs.obj

mkdir libs
llvm-lib /out:libs/k.lib lib.obj idle.obj
llvm-lib /out:libs/idle.lib idle.obj

# Cross-links main.obj and stubs.obj with lld-link.
link_for_windows() {
  offlink wrap --host-triple=x86_64-pc-windows-msvc --linker-path="$LLVM/bin/lld-link" \
    /entry:main /subsystem:console /nodefaultlib:libcmt main.obj stubs.obj "$@"
}
