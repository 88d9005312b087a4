# `offlink diff` matches OpenMP target regions whose symbols changed because their lines and their file moved.
# `--fail-on` makes it fail only past a threshold, and its Markdown escapes the names.

# print_report INODE: turns rows of line, registers and code size into a report. A region's symbol holds its file's
# inode and its line.
print_report() {
  jq --slurp --arg inode "$1" '
    map({
      symbol: "__omp_offloading_1_\($inode)_step_l\(.[0])",
      name: "step",
      label: "step|<\(.[0])>",
      file: "/\($inode)/a.c",
      registers: .[1],
      code_bytes: .[2]
    })
    | {version: 1, targets: [{triple: "nvptx64", arch: "sm_90", kernels: .}]}'
}

print_report 1 >old.json <<'EOF'
[10, 20, 1000]
[20, 40, 5000]
[30, 60, 9000]
EOF
print_report 2 >new.json <<'EOF'
[10, 90, 200]
[20, 20, 1000]
[30, 44, 5000]
[40, 50, 9000]
EOF

run offlink diff old.json new.json --fail-on registers=4,code,removed --fail-on registers=10%
expect_has '1 worse, 1 better, 1 added, 1 the same' 'worse: step|<30>' 'registers 40 → 44 (+10%)' 'added: step|<10>'

for threshold in registers registers=3 registers=9% any; do
  expect_error offlink diff old.json new.json --fail-on "$threshold"
  expect_has "\`step|<30>\` is past"
done

expect_error offlink diff new.json old.json --fail-on removed
expect_has "\`step|<10>\`"

offlink diff old.json new.json -o d.md
run cat d.md
expect_has '| worse | step\|&lt;30&gt;<br>/2/a.c | sm_90 |'
