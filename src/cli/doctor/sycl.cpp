// A kernel for upstream clang, which has no SYCL headers.
template <class Name, class Body> [[clang::sycl_kernel_entry_point(Name)]] void launch(Body body) { body(); }

void increment(__attribute__((opencl_global)) int *cell) {
  launch<struct Increment>([cell] { ++*cell; });
}
