// A kernel for upstream clang, which has no SYCL headers.
// From version 23 on, clang calls `sycl_kernel_launch`, which those headers would declare.
template <class Name, class... Arguments> void sycl_kernel_launch(const char *, Arguments...) {}
template <class Name, class Body> [[clang::sycl_kernel_entry_point(Name)]] void launch(Body body) { body(); }

void increment(__attribute__((opencl_global)) int *cell) {
  launch<struct Increment>([cell] { ++*cell; });
}
