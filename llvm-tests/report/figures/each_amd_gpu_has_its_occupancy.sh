# For each AMD processor that LLVM knows, a report has the occupancy that LLVM computes.

"$SUPPORT/check_each_gpu.py" amd
