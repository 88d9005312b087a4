# Each kind of root keeps its kernel with each host linker, in machine code and with the host's LTO.
# FOR-EACH: HOST bfd gold lld mold lld-full lld-thin

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
cat >library.cu <<'EOF'
USER(aliased) USER(by_defsym) USER(by_init) USER(by_u) USER(callback) USER(displaced) USER(in_assembly) USER(in_handler)
USER(in_section) USER(retained) USER(strong) USER(unused) USER(wrapper)
extern "C" {
void alias() __attribute__((alias("aliased")));
__attribute__((weak)) void replaceable() { displaced(); }
void __wrap_wrapped() { wrapper(); }
void wrapped() {}
void may_throw();
void catcher() { try { may_throw(); } catch (...) { in_handler(); } }
void unused_catcher() { try { may_throw(); } catch (int) { unused(); } }
__attribute__((used, section("hooks"))) static void (*hook)() = in_section;
__attribute__((used, retain)) static void (*kept)() = retained;
}
#ifndef __HIP_DEVICE_COMPILE__
asm(".pushsection .init_array, \"aw\"\n.quad in_assembly\n.popsection");
#endif
EOF
cat >main.cu <<'EOF'
extern "C" {
void alias(), catcher(), defined(), replaceable(), wrapped(), call_back();
extern void (*__start_hooks[])();
}
int main() { alias(); catcher(); defined(); replaceable(); wrapped(); call_back(); __start_hooks[0](); }
EOF
cat >other.cu <<'EOF'
extern "C" void strong();
extern "C" void replaceable() { strong(); }
extern "C" void may_throw() {}
EOF
echo 'USER(in_member_constructor) USER(unused_in_member) int early = (in_member_constructor(), 1);' >member.cu
echo 'void callback(void); void call_back(void) { callback(); }' >calls_back.c

lto=()
if [[ $HOST == *-* ]]; then lto=(-flto="${HOST#*-}"); fi
compile_users "${lto[@]}" library.cu main.cu other.cu member.cu
llvm-ar rc libmember.a member.o
clang -shared -fPIC calls_back.c -o libback.so

options=(-fuse-ld="${HOST%-*}" '-Wl,-u,by_u,-u,early,--defsym=defined=by_defsym,-init=by_init,--wrap=wrapped')
case $HOST in
  lld*) options+=(-z nostart-stop-gc) ;;
  # mold 1.10 itself discards the functions that only these two options name.
  mold) options+=(-u by_defsym -u by_init) ;;
esac
kept='aliased by_defsym by_init by_u callback in_assembly in_handler in_member_constructor in_section retained strong wrapper'
expect_kept "$kept" "${options[@]}" "${lto[@]}" main.o library.o other.o libmember.a ./libback.so -lstdc++
