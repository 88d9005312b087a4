# A link works even if its command line is too long to start the host linker with.

ompcc "$FIXTURES"/example/*.c
clang -x c -c /dev/null -o empty.o

# Linux allows a quarter of the stack for arguments, here 512 KiB. The list has about 900 KiB.
ulimit -S -s 2048
long_path=$(printf './%.0s' {1..1500})empty.o
for _ in {1..300}; do
  echo "$long_path"
done >list

omplink main.o physics.o @list -o app
run ./app
expect_has energy
