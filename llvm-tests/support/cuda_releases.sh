# Lets a test use the programs of either release of CUDA that scripts/setup installs.

# use_cuda 12|13: sets TOOLKIT to that release, and puts its programs first on PATH. Compiles keep using CUDA_PATH.
use_cuda() {
  TOOLKIT=$CUDA_PATH
  if (($1 == 13)); then
    TOOLKIT=$CUDA_13_PATH
  fi
  PATH=$TOOLKIT/bin:$PATH
  run ptxas --version
  expect_has "release $1."
}

# Prints each architecture that both ptxas and the LLVM under test know.
known_architectures() {
  comm -12 <(ptxas --help | grep -oE "'sm_[0-9]+[af]?'" | tr -d "'" | sort -u) \
    <(clang --target=nvptx64-nvidia-cuda --print-supported-cpus 2>&1 | grep -oE 'sm_[0-9]+[af]?' | sort -u)
}
