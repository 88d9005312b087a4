# `offlink cache clear` also removes entries of the older layout, which has no `offlink-cache` subdirectory.
# That layout's file `size` stays, since it may be the user's.

echo 'define amdgpu_kernel void @k() { ret void }' >k.ll
run offlink link k.ll --arch gfx90a -o image
expect_output ''
mv cache/offlink-cache/?? cache
echo ledger or not >cache/size

run offlink cache clear
expect_output ''
expect_equal "$(find cache -type f)" cache/size
