# Each way to name a remote cache refuses a URL that holds a password, and the error does not repeat the password.

url=http://me:hunter2@127.0.0.1:1/cache

expect_refusal() {
  expect_error "$@"
  expect_has 'credentials come from the environment'
  expect_lacks hunter2
}

expect_refusal wrap "--offlink-remote-cache=$url" -o out
OFFLINK_FLAGS=--offlink-remote-cache=$url expect_refusal wrap -o out
expect_refusal offlink link a.o --remote-cache "$url" -o out
expect_refusal offlink cache stats --remote-cache "$url"
