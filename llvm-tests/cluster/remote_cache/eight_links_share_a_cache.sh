# Eight links that fill one remote cache at the same time each give the result of a local link.

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"

link_eight_at_once() {
  local number processes=()
  for number in {1..8}; do
    link_with_remote_cache "$1-$number" &
    processes[number]=$!
  done
  for number in {1..8}; do
    wait "${processes[number]}"
    expect_same_as_local "$1-$number"
  done
}

build_locally hip

use_directory_as_remote_cache
link_eight_at_once directory

for server in s3 webdav; do
  start_server "$server"
  link_eight_at_once "$server"
  stop_server
done
