# A kernel that remaining device code refers to stays, also if only one target's code does. A template stays if any
# object launches it. Another file's mention of a kernel does not keep it.

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
cat >a.cu <<'EOF'
template <int N> __global__ void shared(long *p) { *p = N; }
template <int N> int start() { return hipLaunchKernel((const void *)shared<N>, {}, {}, nullptr, 0, nullptr); }
EOF
cp a.cu b.cu
cat >>a.cu <<'EOF'
__attribute__((used)) KERNEL marked_k() {}
STUB(in_variable) STUB(mentioned) STUB(on_one_target) STUB(under_unused)
void unused_in_a() { start<1>(); start<2>(); hipLaunchKernel((const void *)shared<3>, {}, {}, nullptr, 0, nullptr); }
__device__ void (*pointer)(long *) = in_variable_k;
KERNEL unused_k(void **p) { *p = (void *)under_unused_k; }
KERNEL used_k(void **p) {
#ifdef __gfx908__
  *p = (void *)on_one_target_k;
#endif
}
EOF
cat >>b.cu <<'EOF'
KERNEL used_k(void **);
KERNEL mentioned_k(long *);
void unused_in_b() { start<2>(); LAUNCH(mentioned); }
int main() { start<1>(); LAUNCH(used); }
EOF
compile_users a.cu b.cu
expect_kept '_Z6sharedILi1EEvPl in_variable marked used' a.o b.o

compile_users --offload-arch=gfx908 a.cu b.cu
run gpulink a.o b.o -Wl,--gc-sections,--offlink-stats,--offlink-why=in_variable_k -o app
expect_has 'unused kernels: 11' 'stays, because device code'
run kernels_of app
expect_has 'gfx908: _Z6sharedILi1EEvPl in_variable_k marked_k on_one_target_k used_k'
expect_has 'gfx90a: _Z6sharedILi1EEvPl in_variable_k marked_k used_k'
# Each registered kernel must be in each image.
run ./app
expect_has 'kernel in_variable_k'
expect_lacks on_one_target
