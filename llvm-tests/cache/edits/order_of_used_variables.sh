# The order in which clang lists variables in `llvm.compiler.used` is not part of the cache key.

link_with_order() {
  cat >k.ll <<EOF
@a = addrspace(1) global i32 1
@b = addrspace(1) global i32 2
@llvm.compiler.used = appending global [2 x ptr addrspace(1)] [ptr addrspace(1) @$1, ptr addrspace(1) @$2]
EOF
  run offlink link k.ll --arch gfx90a --stats -o image
}

link_with_order a b
expect_equal "$(cache_misses)" 1
link_with_order b a
expect_equal "$(cache_misses)" 0
