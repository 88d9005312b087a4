# A saved job carries the link's LLVM options, even those from a response file, and its requests for remarks.

# shellcheck source=llvm-tests/cache/support/jobs.sh
source "$SUPPORT/jobs.sh"

cudacc -O1 -fno-inline "$SUPPORT/kernels.cu" -o k.o
echo -nvptx-fma-level=0 >options
offlink link k.o --arch sm_80 --slice kernel --mllvm=@options -Rpass-missed=. --save-jobs jobs -o out

expect_equal "$(run_saved_jobs)" 2
