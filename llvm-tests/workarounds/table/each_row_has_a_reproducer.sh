# Each row of the table of workarounds has a script of its name or says why not, and each script has a row.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

expect_equal "$(table_rows | grep -cE '^[a-z_/]+ [0-9]+ ([0-9]+|UNFIXED) (un)?tested$')" "$(grep -c '^    Workaround {$' "$TABLE")"

rows=$(table_rows | awk '$4 == "tested" { print $1 ".sh" }' | sort)
scripts=$(cd "$SUPPORT/.." && printf '%s\n' */*.sh | grep -vE '^(hooks|support|table)/' | sort)
expect_equal "$scripts" "$rows"
