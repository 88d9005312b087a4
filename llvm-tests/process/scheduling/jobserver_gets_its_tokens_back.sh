# make's jobserver gets its tokens back when the link is interrupted, is killed, aborts or crashes in LLVM.

# shellcheck source=llvm-tests/process/support/background.sh
source "$SUPPORT/background.sh"

# Larger slices start first, so `bad`, on which LLVM crashes, comes last.
for name in a b c; do
  echo "define ptx_kernel void @$name(ptr %p) {"
  for _ in {1..20}; do
    echo '  store volatile i32 1, ptr %p'
  done
  echo '  ret void'
  echo '}'
done >k.ll
cat >>k.ll <<'EOF'
define ptx_kernel void @bad() {
  call void @llvm.amdgcn.s.barrier()
  ret void
}
EOF

# The first three slices block in ptxas, so the link holds both tokens. The file `go` lets one of them finish.
block() {
  echo "$PPID" >>"$SANDBOX/started"
  wait_until test -e "$SANDBOX/go"
  if mkdir "$SANDBOX/first" 2>/dev/null; then
    real_tool "$@"
  else
    exec sleep 600
  fi
}
replace_tool ptxas block

start_link_with_two_tokens() {
  rm -rf jobserver go first
  : >started
  mkfifo jobserver
  exec 8<>jobserver
  printf xy >&8
  MAKEFLAGS=--jobserver-auth=fifo:$PWD/jobserver \
    start_link "$OFFLINK" link k.ll --arch sm_80 --slice kernel --cache off --cuda-path toolkit -j 8 -o out
  wait_during_link has_lines 3 started
}

# Checks that the link ends with a message, and that both tokens are in the jobserver's pipe.
expect_tokens_back_after() {
  local tokens
  finish_link
  expect_has "$1"
  echo >&8
  read -r tokens <&8
  [[ $tokens == xy || $tokens == yx ]] || fail "the jobserver has the tokens \`$tokens\`"
}

start_link_with_two_tokens
kill -TERM "$LINK_PID"
expect_tokens_back_after interrupted

start_link_with_two_tokens
kill -KILL "$(head -n 1 started)"
expect_tokens_back_after 'killed by signal 9'

start_link_with_two_tokens
kill -ABRT "$(head -n 1 started)"
expect_tokens_back_after 'LLVM aborted'

start_link_with_two_tokens
touch go
expect_tokens_back_after 'that was a second attempt'
