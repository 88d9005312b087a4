# Compiler flags that clang hands to lld as options of code generation never fail a link. At most they give a warning.

# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"
write_two_kernels >k.cpp

run old_compile_and_link -fgpu-rdc -ffunction-sections -fno-data-sections -ggdb k.cpp -o app
expect_output ''
run run_on ./app
expect_output 70

run old_compile_and_link -fgpu-rdc -glldb -fstack-size-section k.cpp -o app
expect_has '-debugger-tune=lldb is ignored' '-stack-size-section is ignored'
run run_on ./app
expect_output 70
