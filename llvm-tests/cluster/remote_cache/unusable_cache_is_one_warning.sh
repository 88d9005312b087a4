# A remote cache that is read-only, forbidden, silent, down or full costs one warning, and the link still succeeds.

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"

build_locally hip
start_server webdav

link_with_remote_cache cold
entries=("$STORE_FILES"/*)
rm "${entries[@]:0:3}"
STORE=${STORE/\/shared//read-only/shared} link_with_remote_cache read-only
expect_one_warning read-only 'cannot be written' 403
expect_equal "$(statistic read-only 'cache misses')" 3

OFFLINK_WEBDAV_PASSWORD=wrong link_with_remote_cache forbidden
expect_one_warning forbidden 'cannot be read' 401

kill -STOP "$SERVER_PID"
link_with_remote_cache silent
expect_one_warning silent 'cannot be read: it does not answer'

kill -KILL "$SERVER_PID"
stop_server
link_with_remote_cache down
expect_one_warning down 'cannot be read' refused

STORE=file:///dev/full/cache link_with_remote_cache no-directory
expect_one_warning no-directory 'file:///dev/full/cache cannot be'

expect_same_as_local read-only forbidden silent down no-directory

# The output goes to a pipe, so the limit on file size affects only the caches.
link_with_full_disk() (
  ulimit -f 1
  OFFLINK_CACHE_DIR=small offlink link ./*.o --arch gfx90a --remote-cache "file://$PWD/store" --emit ll -o - | wc -l >lines
)
mkdir store
run link_with_full_disk
expect_has 'cannot be written: File too large'
expect "$(<lines)" -gt 100
