# Writes echo-ld, a host linker that prints its arguments, one on each line.

cat >echo-ld <<'EOF'
#!/bin/sh
printf '%s\n' "$@"
EOF
chmod +x echo-ld
