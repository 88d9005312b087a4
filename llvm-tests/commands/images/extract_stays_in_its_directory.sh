# `offlink extract` writes only inside its directory, whatever an image's triple says, and gives equal images
# different names.

# shellcheck source=llvm-tests/commands/support/one_kernel.sh
source "$SUPPORT/one_kernel.sh"
image=--image=file=k.cu,triple=../../up,arch=a
run offlink pack "$image" "$image" -o package
expect_output ''

run offlink extract package -o folder
expect_output folder/package-.._.._up-a.bin folder/package-.._.._up-a.2.bin
