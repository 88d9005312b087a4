# A ptxas or nvlink whose file changes is run again, even if it reports the same version.

echo 'KERNEL k(int *p) { *p = 1; }' >k.cu
cudacc k.cu
mkdir -p kit/bin

# link_with PTXAS_FLAG NVLINK_FLAG: links with wrappers that add these flags to the real tools.
link_with() {
  printf '#!/bin/sh\nexec ptxas %s "$@"\n' "$1" >kit/bin/ptxas
  printf '#!/bin/sh\nexec nvlink %s "$@"\n' "$2" >kit/bin/nvlink
  chmod +x kit/bin/*
  run offlink link k.o --arch sm_80 --cuda-path kit --stats -o image
}

# The statistics have a time for nvlink only if it ran.
link_with '' ''
expect_equal "$(cache_misses)" 1
expect_has 's  nvlink'

link_with '' ''
expect_equal "$(cache_misses)" 0
expect_lacks 's  nvlink'

link_with '' -w
expect_equal "$(cache_misses)" 0

link_with -w -w
expect_equal "$(cache_misses)" 1

link_with -w -Werror
expect_equal "$(cache_misses)" 0
expect_has 's  nvlink'
