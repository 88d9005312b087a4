# `llvm.type.test` is lowered with every virtual table in view, even one that the kernel does not refer to.

cat >k.ll <<'EOF'
@table = protected constant [2 x i64] [i64 1, i64 2], !type !{i64 0, !"Shape"}

declare i1 @llvm.type.test(ptr, metadata)

define void @__omp_offloading_1_2_tests_l3(ptr %object, ptr %out) {
  %is_shape = call i1 @llvm.type.test(ptr %object, metadata !"Shape")
  store i1 %is_shape, ptr %out
  ret void
}
EOF

run offlink link k.ll --arch generic --emit ll -o -
expect_has 'icmp eq'
expect_lacks 'store i1 false'
