# A signal to the link also ends the children of a tool, even those that ignore SIGTERM or that have a process group
# or a session of their own.
# FOR-EACH: SIGNAL TERM USR1

# shellcheck source=llvm-tests/process/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"

cat >hang.sh <<'EOF'
echo $$ >>"$SANDBOX/children"
trap '' TERM
exec sleep 600
EOF
start_children() {
  sh "$SANDBOX/hang.sh" &
  timeout 600 sh "$SANDBOX/hang.sh" &
  setsid sh "$SANDBOX/hang.sh" &
  wait
}
replace_tool ptxas start_children

touch children
start_link "$OFFLINK" "${LINK_ARGUMENTS[@]}" -o out
wait_during_link has_lines 3 children
kill "-$SIGNAL" "$LINK_PID"
expect_interrupted $((128 + $(kill -l "$SIGNAL")))

while read -r child; do
  expect_status 1 kill -KILL "$child"
done <children
