# Another ptxas or another code generation option is a cache miss. A hit replays the messages of the first compilation.

echo 'KERNEL k(int *p) { *p = 1; }' >k.cu
cudacc k.cu
mkdir -p new/bin
cat >new/bin/ptxas <<'EOF'
#!/bin/sh
[ $1 = --version ] && echo patched
exec ptxas "$@"
EOF
chmod +x new/bin/ptxas

expect_miss_then_hit() {
  run offlink link k.o --arch sm_80 --stats "$@" -o image
  expect_equal "$(cache_misses)" 1
  run offlink link k.o --arch sm_80 --stats "$@" -o image
  expect_equal "$(cache_misses)" 0
}
expect_miss_then_hit
expect_miss_then_hit --cuda-path new
expect_miss_then_hit -O1
expect_miss_then_hit --ptxas whole
expect_miss_then_hit --passes 'lto<O3>'
expect_miss_then_hit --mllvm=-inline-threshold=1
expect_miss_then_hit --feature +ptx85 -g

run offlink link k.o --arch sm_80 --ptxas-arg=-v -o image
expect_has registers
cold_messages=$OUTPUT
run offlink link k.o --arch sm_80 --ptxas-arg=-v -o image
expect_equal "$OUTPUT" "$cold_messages"
