# A response file of LLVM options gives the same image and the same cache keys as the options in it, whatever its
# encoding, layout or nesting. A bad response file is an error that names it.

# shellcheck source=llvm-tests/driver/support/lto_options.sh
source "$SUPPORT/lto_options.sh"
write_two_kernels amdgpu_kernel >amd.ll

link_amd -o usual
link_amd --mllvm=-unroll-count=2 --mllvm=-inline-threshold=-20000 -o expected
expect_different_files usual expected

mkdir job@2
printf "\xEF\xBB\xBF-unroll-count=2\r\n\r\n\t'-inline-threshold=-20000'\r\n" >'job@2/windows, a=b'
iconv -f UTF-8 -t UTF-16LE 'job@2/windows, a=b' >utf-16
printf %s '-unroll-count 2 -inline-threshold -20000' >separate
printf %s '-unroll-count=2 @inner' >job@2/outer
echo -inline-threshold=-20000 >inner
# Files that merely have the name of some argument are no reason to miss the cache.
touch O2 lto 2

expect_same_link() {
  run link_amd --mllvm=@"$1" --stats -o image
  expect_equal "$(cache_misses)" 0
  cmp image expected
}
expect_same_link 'job@2/windows, a=b'
expect_same_link utf-16
expect_same_link separate
expect_same_link job@2/outer
expect_same_link <(cat separate)

: >inner
link_amd --mllvm=@job@2/outer -o image
cmp image usual

expect_error link_amd --mllvm=@absent -o out
expect_has 'absent: there is no such file'

rm inner
expect_error link_amd --mllvm=@job@2/outer -o out
expect_has 'inner: there is no such file'

expect_error link_amd --mllvm=@job@2 -o out
expect_has 'job@2: ' directory

echo @loop >loop
expect_error link_amd --mllvm=@loop -o out
expect_has 'loop: recursive'

echo '# why' >noted
expect_error link_amd --mllvm=@noted -o out
expect_has "noted: \`#\` is neither"
