# If the build for the bitcode's own LLVM is not installed, offlink runs a newer build.
# REQUIRES: llvm19

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"
PATH=$(offlink_llvm 20)/bin:$PATH hipcc k.cu

mkdir bin
cp "$OFFLINK" bin/offlink
cat >bin/offlink-22 <<'EOF'
#!/bin/sh
echo handed
EOF
chmod +x bin/offlink-22

run bin/offlink link k.o --arch gfx90a -o out
expect_output handed
