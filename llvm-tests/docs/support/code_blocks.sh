# code_block PAGE HEADING LANGUAGE: prints the first code block in that language that follows a heading of a page in
# docs/. LANGUAGE is empty for a block of output.
code_block() {
  awk -v heading="## $2" -v fence="\`\`\`$3" '
    $0 == heading { is_in_section = 1 }
    /^```/ && is_in_block { if (is_wanted) exit; is_in_block = 0; next }
    /^```/ { is_in_block = 1; is_wanted = is_in_section && $0 == fence; next }
    is_in_block && is_wanted { print }
  ' "$ROOT/docs/$1" | grep .
}
