# For each NVIDIA processor that LLVM knows, a report has the occupancy that NVIDIA's calculator gives.

clang++ -w -I"$CUDA_13_PATH/targets/x86_64-linux/include" "$FIXTURES/report/occupancy.cpp" -o occupancy
"$SUPPORT/check_each_gpu.py" nvidia
