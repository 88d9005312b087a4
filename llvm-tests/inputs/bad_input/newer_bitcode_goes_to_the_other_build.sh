# If the bitcode comes from a newer LLVM, offlink runs the matching build from its own directory. If there is none, it
# says what to install.
# REQUIRES: llvm19

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"
PATH=$(offlink_llvm 22)/bin:$PATH hipcc k.cu -o new.o
mkdir bin
cp "$OFFLINK" bin/offlink

expect_error bin/offlink link new.o --arch gfx90a -o out
expect_has new.o 'too new' 'LLVM 22' 'LLVM 19' llvm22

cat >bin/offlink-22 <<'EOF'
#!/bin/sh
echo handed "$@"
EOF
chmod +x bin/offlink-22
run bin/offlink link new.o --arch gfx90a -o out
expect_output 'handed link new.o --arch gfx90a -o out'
