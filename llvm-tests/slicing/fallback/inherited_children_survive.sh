# The restart after a crash spares the child processes that offlink inherited from the shell.

cp "$SUPPORT/only_whole.ll" k.ll

# After `exec`, the `cat` that passes on the warning is a child of offlink. It may outlive offlink, so a second `cat`
# waits for the end of its output.
link_with_inherited_child() {
  (exec "$OFFLINK" link k.ll --arch sm_80 --slice kernel -o image 2> >(cat)) | cat
}
expect_status 0 link_with_inherited_child
expect_has 'offlink: warning: linking as one module: '
