# Each kind of damaged, missing or endless input gives one error that names the file.

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"

head -c 900 k.o >cut.o
expect_error gpulink cut.o -o out
expect_has 'cut.o: damaged object'

ar rc whole.a k.o
head -c 900 whole.a >cut.a
expect_error gpulink cut.a -o out
expect_has 'cut.a: damaged archive'

cp k.o gone.o
ar rcT thin.a gone.o
rm gone.o
expect_error gpulink thin.a -o out
expect_has 'thin.a(gone.o)'

make_bad_object k.cu nvptx64-nvidia-cuda sm_80 cuda
expect_error gpulink bad.o -o out
expect_has bad.o 'neither bitcode nor'

echo define >bad.ll
expect_error offlink link bad.ll --arch sm_80 -o out
expect_has bad.ll:

expect_error offlink link absent.o --arch sm_80 -o out
expect_has absent.o

echo @loop >loop
expect_error wrap @loop
expect_has 'loop: response files nest'

echo k.o | iconv -t UTF-16 >wide
expect_error wrap @wide
expect_has wide UTF-16

echo 'INPUT(self.ld)' >self.ld
expect_error wrap self.ld -o out
expect_has self.ld
