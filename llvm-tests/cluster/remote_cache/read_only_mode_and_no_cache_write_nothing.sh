# A link writes nothing to the remote cache in read-only mode, with the cache off, or after an empty URL. Read-only mode
# still reads, and a link with the cache off does not.

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"

build_locally hip
use_directory_as_remote_cache
read_only=-Wl,--offlink-remote-cache-mode=read-only

link_with_remote_cache first "$read_only"
link_with_remote_cache off -Wl,--offlink-cache=off
link_with_remote_cache unset -Wl,--offlink-remote-cache=
expect ! -e store

link_with_remote_cache cold
link_with_remote_cache warm "$read_only"
expect_filled_and_hit

link_with_remote_cache still-off -Wl,--offlink-cache=off
expect_equal "$(statistic still-off 'cache hits')" 0
