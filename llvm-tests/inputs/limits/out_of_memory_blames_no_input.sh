# A link that runs out of memory says so and names the limit. It reports neither a damaged input nor a crash.

echo '@table = addrspace(1) global { i8, [2000000000 x i8] } { i8 1, [2000000000 x i8] zeroinitializer }' >k.ll

link_with_little_memory() {
  ulimit -v 1000000
  offlink link k.ll --arch gfx90a --emit obj -o out
}
expect_error link_with_little_memory
expect_has 'error: out of memory while ' 'ulimit -v'
expect_lacks damaged crashed
