# S3 credentials reach no message, report, trace or reproducer, even when they are wrong. Without credentials, requests
# are anonymous, and offlink does not ask a metadata service for any.

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"

PLATFORM=hip
compile_for "$FIXTURES"/programs/kernels/*.cpp
start_server s3

link_and_keep_everything() {
  link_with_remote_cache "$1" "-Wl,--offlink-reproduce=$1/case.tar,--wrapper-time-trace=$1/trace.json,--wrapper-verbose"
}

link_and_keep_everything cold
run tar xOf cold/case.tar case/response.txt
expect_lacks offlink-remote-cache

AWS_SECRET_ACCESS_KEY=wrong$AWS_SECRET_ACCESS_KEY link_and_keep_everything wrong
expect_one_warning wrong 403

AWS_SESSION_TOKEN=$AWS_SECRET_ACCESS_KEY$'\n' link_with_remote_cache broken
expect_one_warning broken 'cannot be read'

AWS_SECRET_ACCESS_KEY='' link_with_remote_cache half
expect_one_warning half 'only one of'

expect_status 1 grep -rlF -e "$AWS_ACCESS_KEY_ID" -e "$AWS_SECRET_ACCESS_KEY" cold wrong broken half

run offlink cache stats --remote-cache s3://misspelt/cache
expect_has 'cannot be read (there is no such bucket)'
expect_lacks offlink-remote-cache

unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
link_with_remote_cache anonymous
expect_one_warning anonymous 403

run strace -f -s 200 -e trace=write,writev,sendto -o requests "$OFFLINK" cache stats --remote-cache "$STORE"
expect_has 'cannot be read (it answers 403'
expect_lacks offlink-remote-cache

# with-server makes the test's own server the metadata address too, so a request for credentials would show here.
run cat requests
expect_has 'GET /offlink/cache/offlink-probe'
expect_lacks /latest/ authorization
