# A program with an image of over 2 GiB links with GNU ld and runs, and offlink holds the image in memory only once.
# REQUIRES: llvm22

export PLATFORM=hip
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
KERNEL k(long *p) { *p += 1; }
int main() { printf("%ld\n", launch(k, 41)); }
EOF
compile_for main.cpp
link_for main.o -Wl,--emit-fatbin-only -o image
truncate -s 2100M image

# This linker first records the most memory that its caller has used.
mkdir bin
cat >bin/ld.bfd <<EOF
#!/bin/sh
awk '/VmHWM/ { print int(\$2 / 1024) }' "/proc/\$PPID/status" >"$PWD/mebibytes"
exec $(command -v ld.bfd) "\$@"
EOF
chmod +x bin/ld.bfd

run link_for main.o -Wl,--override-image=hip=image,--allow-shlib-undefined --ld-path=bin/ld.bfd -o app
expect "$(<mebibytes)" -lt 2600
run run_on ./app
expect_output 42
run llvm-readelf --sections app
expect_has .hip_fatbin
