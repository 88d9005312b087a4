# The benchmark's CUDA workload, with NVIDIA's headers and runtime, links for two GPUs and gives the right answers.

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

export PLATFORM=cuda
flags=(-O2 -w -fgpu-rdc --offload-new-driver -foffload-lto '--offload-arch=sm_80,sm_90' --cuda-path="$CUDA_PATH")

link_workload() {
  clang++ "${flags[@]}" --offload-link ${B:+"$B"} ./*.o -L"$CUDA_PATH/lib64" -lcudart "$@"
}

workload --model cuda --files 2 --kernels 5 --divide
clang++ "${flags[@]}" -c ./*.cu
expect_both_print 'ok 10 kernels' link_workload

run cuobjdump -res-usage app
expect_count 20 'Function _Z14kernel_work'
