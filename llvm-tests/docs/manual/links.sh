# Each link between the manual's pages leads to a file that exists, and to a heading in it.

# Prints the anchor that GitHub gives each heading of a page.
anchors_of() {
  sed -nE 's/^#+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

checked=0
for page in "$ROOT"/{README.md,CHANGELOG.md,docs/*.md,llvm-tests/README.md}; do
  while IFS='#' read -r file anchor; do
    target=${file:+${page%/*}/$file}
    target=${target:-$page}
    expect -e "$target"
    if [[ -n $anchor ]]; then
      grep -qx -e "$anchor" <(anchors_of "$target") || fail "$page links to $file#$anchor, which has no such heading"
    fi
    checked=$((checked + 1))
  done < <(grep -oP '(?<!>)\]\(\K(?!https?:)[^) ]+(?=\))' "$page" || true)
done
expect "$checked" -gt 50
