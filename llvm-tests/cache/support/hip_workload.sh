# A HIP program of 18 kernels in three files, from scripts/make-workload.

# Writes the program, with any further options of make-workload, and compiles the files that have changed.
# shellcheck disable=SC2120 # The arguments are optional.
build_hip_workload() {
  local source
  workload --model hip --files 3 --kernels 6 "$@"
  rm main.hip
  for source in *.hip; do
    if [[ ! $source -ot ${source%.hip}.o ]]; then
      clang -x hip -O2 -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver --offload-arch=gfx90a -c "$source"
    fi
  done
}

link_hip_workload() {
  offlink link ./*.o --arch gfx90a "$@"
}
