# `offlink embed` adds device code to a COFF object, in a section that the host linker removes.

# shellcheck source=llvm-tests/driver/support/windows.sh
source "$SUPPORT/windows.sh"

offlink extract idle.obj -o idle.bc
offlink pack --image=file=idle.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip -o package
offlink embed stubs.obj package -o stubs.obj
run llvm-readobj --sections stubs.obj
expect_has 'Name: .llvm.offloading' IMAGE_SCN_LNK_REMOVE

link_for_windows lib.obj /out:a.exe
expect_equal "$(kernels_of a.exe)" 'gfx90a: first idle second'
