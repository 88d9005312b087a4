# The manual pages and the shell completions know offlink's commands and options.

run offlink man
expect_has '.TH offlink 1' 'offlink\-doctor(1)'

offlink man -o man1
run cat man1/offlink-wrap.1
expect_has 'offlink\-reproduce'

complete_in_bash() {
  # shellcheck source=/dev/null
  source <(offlink completions bash)
  COMP_WORDS=(offlink link --sl)
  COMP_CWORD=2
  set +u
  _offlink offlink --sl link
  echo "${COMPREPLY[@]}"
}
run complete_in_bash
expect_output --slice

run offlink completions zsh
expect_has '#compdef offlink'

run offlink completions fish
expect_has 'complete -c offlink'
