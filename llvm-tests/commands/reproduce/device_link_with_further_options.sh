# The reproducer of `offlink link` takes further options, and gives the same image.

# shellcheck source=llvm-tests/commands/support/reproduce.sh
source "$SUPPORT/reproduce.sh"
compile_project

offlink link "$PWD/project/k.o" 'project/odd name/a.o' --device-lib project/lib/thin.a --arch sm_80 \
  --reproduce case.tar -o image
unpack_and_remove_project

run elsewhere/case/replay.sh --verbose
expect_has "slice 0: kernel \`k\`"
cmp image "$(find elsewhere -name image)"
