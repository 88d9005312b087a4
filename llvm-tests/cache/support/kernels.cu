// Two kernels that share a function.
DEVICE int twice(int x) { return 2 * x; }
KERNEL a(int *p) { *p = twice(*p); }
KERNEL b(int *p) { *p = twice(p[1]); }
