# A call of `lld` or `clang-nvlink-wrapper` that is no device link goes unchanged to the real program. It does not
# loop through links to offlink or scripts that start offlink again.

PREFIX=$(offlink prefix)
export PREFIX

mkdir real script
cat >real/lld <<'EOF'
#!/bin/sh
printf '[%s]' "$@"
exit 3
EOF
cat >script/lld <<'EOF'
#!/bin/sh
exec "$PREFIX/lld" "$@"
EOF
chmod +x real/lld script/lld
ln -s "$OFFLINK" lld

expect_status 3 env PATH="$PREFIX:$PWD:$PWD/script:$PWD/real" "$PREFIX/lld" -flavor gnu 'two words' @absent --offlink-x
expect_output '[-flavor][gnu][two words][@absent][--offlink-x]'

run "$PREFIX/lld" -flavor gnu -m elf64_amdgpu --version
expect_has LLD

run "$PREFIX/clang-nvlink-wrapper" --help
expect_has clang-nvlink-wrapper

echo 'int main() {}' >host.c
clang host.c -fuse-ld=lld "$B" -o host
./host
run llvm-readelf -p .comment host
expect_has LLD
