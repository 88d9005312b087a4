# `offlink doctor` says what to do about a missing clang, and about a cache that cannot be written.

touch file
OFFLINK_CACHE_DIR=file/cache expect_error offlink doctor --clang absent
expect_has 'without clang' "missing: install clang-$V" 'set OFFLINK_CACHE_DIR to a directory that you can write'
