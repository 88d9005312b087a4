# A remote cache in S3, on WebDAV or in a directory gives the bytes, diagnostics and report of a local link. What a link
# fetches is then in its local cache.
# FOR-EACH: BACKEND s3 webdav directory

# shellcheck source=llvm-tests/cluster/support/links.sh
source "$SUPPORT/links.sh"

if [[ $BACKEND == s3 ]]; then
  build_locally cuda
else
  build_locally hip
fi
if [[ $BACKEND == directory ]]; then
  use_directory_as_remote_cache
else
  start_server "$BACKEND"
fi

link_with_remote_cache cold
link_with_remote_cache warm
expect_same_as_local cold warm
expect_program_is_right warm
expect_filled_and_hit

OFFLINK_CACHE_DIR=warm/cache run link_for ./*.o -Wl,--pass-remarks-analysis=asm-printer \
  -Wl,--offlink-piece-size=30,--offlink-stats,--offlink-report=again.json
expect_has 'remote hits: 0' 'cache misses: 0'
