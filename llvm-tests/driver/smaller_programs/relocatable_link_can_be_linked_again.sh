# A relocatable link finishes its image, so it strips and compresses that. A later link still registers the kernels.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/driver/support/smaller_programs.sh
source "$SUPPORT/smaller_programs.sh"
write_program
compile_for -gline-tables-only main.cpp

run clang++ "$B" --offload-link --cuda-path="$CUDA_PATH" -r -s --offload-compress main.o -o linked.o
offlink extract linked.o -o linked.image >/dev/null
expect_equal "$(debug_bytes linked.image)" 0

run link_for linked.o -s -Wl,--gc-sections -o app
run run_on ./app
expect_output '44 42 '
