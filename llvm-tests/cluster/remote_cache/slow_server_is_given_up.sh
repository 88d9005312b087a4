# A link gives up a remote cache that is never quite silent, but that trickles its data or answers every request late.

PLATFORM=hip compile_for "$FIXTURES"/programs/kernels/*.cpp

for manner in trickles late; do
  rm -rf cache
  no_proxy=127.0.0.1 run "$SUPPORT/slow_server.py" "$manner" \
    "$OFFLINK" link ./*.o --arch gfx90a --piece-size 30 --remote-cache-mode read-only -o image
  expect_has 'cannot be read: it does not answer in time'
done
