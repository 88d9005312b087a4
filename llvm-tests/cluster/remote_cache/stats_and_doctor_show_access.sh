# `offlink cache stats` and `offlink doctor` say whether the remote cache can be read and written.

# shellcheck source=llvm-tests/cluster/support/servers.sh
source "$SUPPORT/servers.sh"

start_server webdav

run offlink cache stats --remote-cache "$STORE"
expect_has 'can be read, and can be written'

OFFLINK_FLAGS+=' --offlink-remote-cache-mode=read-only' run offlink cache stats --remote-cache "$STORE"
expect_has 'is not written in read-only mode'

OFFLINK_FLAGS+=" --offlink-remote-cache=${STORE/\/shared//read-only/shared}" try offlink doctor --clang /missing
expect_has 'can be read, and cannot be written'
