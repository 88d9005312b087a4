# Makes inputs that seem to come from LLVM 99, and the programs of that release. Such inputs are too new for every build
# of offlink, but the real programs still link them.

# shellcheck disable=SC2034
WARNING='offlink: warning: no build for LLVM 99: running'
unset OFFLINK_FLAGS

# Changes the producer of all bitcode in the files. The identification block has it in characters of six bits.
make_newer() {
  python3 - "$V" "$@" <<'EOF'
import re, string, sys
alphabet = string.ascii_lowercase + string.ascii_uppercase + string.digits
def encode(text):
    return sum(alphabet.index(character) << 6 * index for index, character in enumerate(text))

old, new = encode("LLVM" + sys.argv[1]), encode("LLVM99")
for path in sys.argv[2:]:
    data = bytearray(open(path, "rb").read())
    for start in [magic.end() for magic in re.finditer(b"BC\xc0\xde", data)]:
        block = int.from_bytes(data[start:start + 32], "little")
        shift = next(shift for shift in range(200) if block >> shift & (1 << 36) - 1 == old)
        data[start:start + 32] = (block ^ (old ^ new) << shift).to_bytes(32, "little")
    open(path, "wb").write(data)
EOF
}

# install_newer NAME puts the program on PATH under the name NAME-99. It writes its arguments to the file `received`,
# and runs the real program without those that start with `--future`.
install_newer() {
  mkdir -p llvm99
  cat >"llvm99/$1-99" <<EOF
#!/bin/bash
if [[ \${!#} == --version ]]; then
  "$LLVM/bin/$1" "\$@" | sed 's/ $V\\./ 99./'
  exit
fi
printf '%s\n' "\$@" >"$PWD/received"
known=()
for argument; do [[ \$argument == *--future* ]] || known+=("\$argument"); done
exec "$LLVM/bin/$1" "\${known[@]}"
EOF
  chmod +x "llvm99/$1-99"
  PATH=$PWD/llvm99:$PATH
}

# Writes main.cpp, a CUDA or HIP program that prints 42.
write_program() {
  cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
KERNEL twice(long *cell) { *cell *= 2; }
int main() { printf("%ld\n", launch(twice, 21)); }
EOF
}
