# The emulators stop at an instruction that they do not know, and name it.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/models/support/kernel_program.sh
source "$SUPPORT/kernel_program.sh"

case $PLATFORM in
  hip) assembly='"v_cubeid_f32 %0, %0, %0, %0" : "+v"(x)' mnemonic=v_cubeid_f32 ;;
  cuda) assembly='"movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(x)' mnemonic=MOVM ;;
esac
build_kernel_program "int x = *cell; asm($assembly); *cell = x;"

expect_status 96 run_on ./app
expect_has 'GPU fault: ' "unknown instruction at $mnemonic"
