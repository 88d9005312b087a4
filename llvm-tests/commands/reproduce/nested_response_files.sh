# A reproducer keeps the LLVM options that nested response files give.

# shellcheck source=llvm-tests/commands/support/reproduce.sh
source "$SUPPORT/reproduce.sh"
compile_project

mkdir project/job@2
echo -inline-threshold=-20000 >'project/odd name/inner'
echo "'@$PWD/project/odd name/inner'" >project/job@2/outer

link=(inside project offlink link k.o 'odd name/a.o' lib/b.o --arch sm_80)
"${link[@]}" -o ../usual
"${link[@]}" --mllvm=@"$PWD/project/job@2/outer" --reproduce ../case.tar -o image
mv project/image .
expect_different_files usual image

unpack_and_remove_project
elsewhere/case/replay.sh --cache off
cmp image "$(find elsewhere -name image)"
