# It is an error if the host linker links offloading code that offlink did not see.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"

cat >sly-ld <<'EOF'
#!/bin/sh
exec ld "$@" b.o
EOF
chmod +x sly-ld

expect_error offlink wrap --linker-path=./sly-ld -shared a.o -o out
expect_has 'out: the host linker took offloading code'
