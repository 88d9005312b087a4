# A link that read an input from a pipe does not restart after a crash, since it could not read that input again.

cp "$SUPPORT/only_whole.ll" k.ll

link_from_pipe() {
  llvm-as <k.ll | "$OFFLINK" link /dev/stdin --arch sm_80 --slice kernel -o out
}
expect_error link_from_pipe
expect_has "kernel \`reads\`"
expect_lacks 'offlink: warning: linking as one module: '
