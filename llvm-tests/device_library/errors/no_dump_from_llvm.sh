# Files that disagree on a module flag are named, and an operation that the processor lacks gives one line.

printf '%s\n' 'target triple = "nvptx64-nvidia-cuda"' 'define i32 @width() { ret i32 2 }' \
  '!llvm.module.flags = !{!0}' '!0 = !{i32 1, !"abi", i32 2}' >short.ll
printf '%s\n' 'target triple = "nvptx64-nvidia-cuda"' 'declare i32 @width()' \
  'define ptx_kernel void @k(ptr %p) { %w = call i32 @width()  store i32 %w, ptr %p  ret void }' \
  '!llvm.module.flags = !{!0}' '!0 = !{i32 1, !"abi", i32 4}' >main.ll
expect_error offlink link main.ll short.ll --arch sm_80 -o out
expect_has "module flag \`abi\`" '>>> it is 2 in short.ll' '>>> it is 4 in main.ll'
expect_lacks "''"

printf '%s\n' 'target triple = "nvptx64-nvidia-cuda"' \
  'define ptx_kernel void @k(ptr %p, i32 %x) { %r = call i32 @llvm.nvvm.redux.sync.add(i32 %x, i32 -1)  store i32 %r, ptr %p  ret void }' >redux.ll
expect_error offlink link redux.ll --arch sm_75 -o out
expect_has "kernel \`k\` of redux.ll" "has no code for the operation \`llvm.nvvm.redux.sync.add\`"
expect_lacks 'Cannot select'
