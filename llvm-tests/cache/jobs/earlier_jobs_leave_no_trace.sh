# A thread keeps its target machine and its pass manager from one job to the next. Each job still gives the bytes that
# it gives in a new process, and the image is the one that a new machine and a plain pass manager for each job give.
# FOR-EACH: ARCH gfx90a gfx1100 sm_80

# shellcheck source=llvm-tests/cache/support/jobs.sh
source "$SUPPORT/jobs.sh"

compile=hipcc
[[ $ARCH == gfx* ]] || compile=cudacc
"$compile" -DGROUP=1 "$SUPPORT/varied_kernels.cpp" -o 1.o
# Other attributes and module flags.
"$compile" -DGROUP=2 -ffast-math -fgpu-flush-denormals-to-zero -DFEW "$SUPPORT/varied_kernels.cpp" -o 2.o
# A module with debug information gets a pass manager of its own.
"$compile" -DGROUP=3 -g -DFEW "$SUPPORT/varied_kernels.cpp" -o 3.o
# Up to LLVM 22, creating an AMDGPU subtarget also sets the machine's options for fast math.
"$compile" -ffast-math "$SUPPORT/fast_math.cpp" -o 4.o
"$compile" -ffast-math -DHELPER "$SUPPORT/fast_math.cpp" -o 5.o
link=(offlink link {1..5}.o --arch "$ARCH" --slice kernel -j 1 --cache off)

"${link[@]}" --save-jobs jobs -o reused
# Any LLVM option turns the reuse off. This one changes nothing, since no kernel has a cold call.
"${link[@]}" --mllvm=-inlinecold-threshold=45 -o new
cmp reused new

expect "$(run_saved_jobs)" -ge 15
