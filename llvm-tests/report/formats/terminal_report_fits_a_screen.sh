# The terminal form of a large report fits 40 lines of 120 characters, and passes on no escape sequence. The text form
# has every kernel.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

print_large_report | jq -c '.targets[0].findings[0].origin = "\u001b[2J\n" + "long" * 500' >r.json

run offlink report r.json
expect "$(wc -l <<<"$OUTPUT")" -le 40
expect "$(jq --raw-input --null-input '[inputs | length] | max' <<<"$OUTPUT")" -le 120
expect_has '5000 kernels' 'Register spills' 'not shown: '
expect_lacks $'\e'

offlink report r.json --format text >r.txt
grep -q kernel4999 r.txt
