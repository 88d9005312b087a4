# A linked program holds the linked image, and none of the bitcode that it was made from.

ompcc "$FIXTURES"/example/*.c
run omplink ./*.o -o app
expect_output ''

expect_equal "$(offlink inspect --json app | jq -c '[.images[].linked]')" '[true]'
bitcode_magic=$'BC\xC0\xDE'
expect_status 1 env LC_ALL=C grep -aqF "$bitcode_magic" app

run ./app
expect_output 'energy 332833500'
