# When the inputs need the offlink for another LLVM version, that one replaces the process that the caller started.
# Signals then reach it, and its parent is the compiler driver.
# REQUIRES: llvm19

# shellcheck source=llvm-tests/process/support/background.sh
source "$SUPPORT/background.sh"

echo 'KERNEL k() {}' >k.cu
clang() { clang-22 "$@"; }
hipcc k.cu

mkdir bin
cp "$OFFLINK" bin/offlink
cat >bin/offlink-22 <<'EOF'
#!/bin/sh
echo $$ >pid
exec sleep 600
EOF
chmod +x bin/offlink-22

start_link bin/offlink link k.o --arch gfx90a -o out
wait_during_link test -s pid
kill "$LINK_PID"
expect_equal "$(<pid)" "$LINK_PID"

finish_link
expect_equal "$STATUS" 143
expect_output ''
