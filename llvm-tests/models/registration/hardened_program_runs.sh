# A program that is built with a distribution's hardening flags runs, and has no executable stack and no text
# relocation. Each function of the registration object gets the attributes that protect it.
# FOR-EACH: PLATFORM cpu hip cuda

if [[ $PLATFORM == cpu ]]; then
  sources=(-x c "$FIXTURES"/example/*.c)
else
  cat >main.cpp <<'SOURCE'
extern "C" int printf(const char *, ...);
KERNEL triple(long *cell) { *cell *= 3; }
int main() { printf("%ld\n", launch(triple, 14)); }
SOURCE
  sources=(main.cpp)
fi
compile_for -fPIC -Xarch_host -fcf-protection=full -Xarch_host -fstack-protector-strong "${sources[@]}"

flags=(./*.o -pie '-Wl,-z,relro,-z,text')
run_beside_peer "${flags[@]}"
expect -n "$OUTPUT"

link_for "${flags[@]}" -Wl,--save-temps -o app
run llvm-readelf -n app.registration.o
expect_has 'IBT, SHSTK'
# GNU ld makes the stack executable if an object lacks this section, or if the section has the flag X.
run llvm-objdump -h app.registration.o
expect_has .note.GNU-stack
run grep -A3 -F 'Name: .note.GNU-stack' <(llvm-readobj -S app.registration.o)
expect_has 'Flags [ (0x0)'

run grep '^define' app.registration.ll
expect_count "$(count_of define)" ') #0 '
