// checks.rs damages the image of this program. `first` has a callee that uses every kind of resource, and `second` a
// recursive one. Each kernel also has a static variable, and the two names are equally long.
extern "C" { __device__ int total; }
static __device__ int apples, lemons;

static __device__ __attribute__((noinline)) int large(int at) {
  __shared__ volatile int tile[64];
  volatile int frame[100];
  asm volatile("" : "+v"(at));
  asm volatile("v_mov_b32 v70, 0\nv_accvgpr_write_b32 a20, 0\ns_mov_b32 s60, 0"
               : "={v70}"(frame[1]), "={a20}"(frame[2]), "={s60}"(frame[3]));
  return frame[at] = tile[at];
}

DEVICE __attribute__((visibility("protected"), noinline)) int depth(volatile int *n) {
  return *n ? depth(n + 1) + *n * depth(n + 2) : 0;
}

KERNEL first(int *p) { *p = large(*p) + total + apples++; }
KERNEL second(int *p) { *p = depth(p) + lemons++; }
