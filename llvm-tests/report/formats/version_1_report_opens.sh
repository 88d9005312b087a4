# A saved report of version 1 is read without loss, also with CRLF, a byte order mark, no line breaks or an unknown
# field. A file that cannot be read is an error that says why.

original=$FIXTURES/report/version-1.json

# Python tells 1 from 1.0, which jq does not.
# The kernels are given labels when the report is read.
normalize() {
  python3 -m json.tool --sort-keys | grep -v '^ *"label": '
}
normalize <"$original" >expected

# Each of these two functions takes a command that edits the report.
expect_opens_after() {
  "$@" <"$original" >saved
  run offlink report saved --json
  normalize <<<"$OUTPUT" | diff expected -
}

expect_error_after() {
  "$@" <"$original" >r.json
  expect_error offlink report r.json
  expect_has 'r.json: '
}

expect_opens_after cat
expect_opens_after sed 's/$/\r/'
expect_opens_after sed '1s/^/\xEF\xBB\xBF/'
expect_opens_after tr -d '\n'
expect_opens_after sed '2s/$/ "later": [1],/'

expect_error_after iconv -t UTF-16
expect_has UTF-16

expect_error_after head -c 300
expect_has line

expect_error_after sed 2s/1/2/
expect_has 'version 2'

expect_error_after head -c 0
expect_has 'not a kernel report'
