// Kernels that differ in what the code generator might carry from one module to the next. Each copy of this file needs
// its own `GROUP`. `FEW` leaves out most kernels.

#define JOIN(a, b) a##_##b
#define EXPAND(a, b) JOIN(a, b)
#define NAME(name) EXPAND(name, GROUP)
#define CALLED static __device__ __attribute__((noinline))

#ifdef __HIP__
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BARRIER() __builtin_amdgcn_s_barrier()
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BARRIER() __nvvm_bar_sync(0)
#endif

CALLED int reads_thread(int x) { return x + THREAD; }
CALLED int reads_nothing(int x) { return x * 7 + GROUP; }
CALLED int recurses(int *p, int n) { return n < 2 ? *p : recurses(p + 1, n - 1) * recurses(p, n - 2); }
CALLED int first_target(int x) { return x ^ 5; }
CALLED int second_target(int x) { return x / 3; }

KERNEL NAME(tiny)(int *p) { *p = GROUP; }

KERNEL NAME(calls)(int *p) { p[1] = reads_thread(p[0]) + p[2]; }

KERNEL NAME(divides)(float *p, double *q) {
  p[THREAD] = p[0] / p[1] + p[2] * p[3];
  q[THREAD] = __builtin_sqrt(q[0]) / q[1];
}

#ifndef FEW

KERNEL NAME(shares)(int *p) {
  __shared__ int tile[256];
  tile[THREAD] = p[THREAD];
  BARRIER();
  p[THREAD] = tile[255 - THREAD];
}

KERNEL NAME(calls_another)(int *p) { p[1] = reads_nothing(p[0]) + p[2]; }

KERNEL NAME(has_a_stack)(int *p) {
  volatile int local[300];
  for (int i = 0; i < 300; ++i)
    local[i] = p[i];
  p[0] = local[p[1]];
}

KERNEL NAME(calls_recursion)(int *p) { p[1] = recurses(p, p[0]); }

KERNEL NAME(calls_a_pointer)(int *p) { p[1] = (p[0] ? first_target : second_target)(p[2]); }

KERNEL __attribute__((launch_bounds(64))) NAME(diverges)(int *p) {
  for (int i = THREAD; i < p[0]; i += 3)
    while (p[i] & 1)
      p[i] = p[p[i]] > 9 ? p[i] / 3 : __atomic_fetch_add(p + 1, i, __ATOMIC_ACQ_REL);
}

KERNEL __attribute__((optnone)) NAME(unoptimized)(long *p) { p[0] = p[1] * p[2] + 1; }

KERNEL NAME(has_assembly)(int *p) {
#ifdef __HIP__
  asm volatile("v_mov_b32 v70, %0" : : "v"(*p) : "v70");
#else
  asm volatile("add.s32 %0, %0, 1;" : "+r"(*p));
#endif
}

#ifdef __HIP__
KERNEL __attribute__((amdgpu_num_vgpr(12))) NAME(spills)(volatile int *p) {
  int values[40];
#pragma unroll
  for (int i = 0; i < 40; ++i)
    values[i] = p[i + THREAD];
#pragma unroll
  for (int i = 0; i < 40; ++i)
    p[i] = values[39 - i];
}

// This kernel gets a subtarget of its own.
KERNEL __attribute__((target("no-flat-for-global,load-store-opt"))) NAME(has_features)(int *p) { p[0] = p[1] + p[9]; }
#endif

#endif
