# What offlink knows about an option decides whether the program is sliced, whether slices are cut into pieces, and
# whether jobs are cached. Verbose output names the option that turned each of these off.

# shellcheck source=llvm-tests/driver/support/lto_options.sh
source "$SUPPORT/lto_options.sh"
write_two_kernels amdgpu_kernel >amd.ll
# NVIDIA's slices are cut only between call trees, so the kernels must share a slice. Small kernels that divide do.
division='%old = load float, ptr %p\n%new = fdiv float 3.0, %old\nstore float %new, ptr %p'
write_two_kernels ptx_kernel | sed "s/ret void/$division\n&/" >nvidia.ll
touch replay

# has_reason PREFIX CULPRIT prints whether a line of OUTPUT has the prefix and, after that, the culprit.
has_reason() {
  local line
  while IFS= read -r line; do
    if [[ $line == *"$1"*"$2"* ]]; then
      echo true
      return
    fi
  done <<<"$OUTPUT"
  echo false
}

# check FEATURES CULPRIT COMMAND... links twice. FEATURES lists which of `sliced`, `cut` and `cached` must hold, and
# the reason for each that does not hold must name CULPRIT.
check() {
  local expected=$1 culprit=$2
  local link=("${@:3}" --piece-size 1 --stats -v -o image)
  local cold warm_misses features=()

  run "${link[@]}"
  cold=$OUTPUT
  run "${link[@]}"
  warm_misses=$(cache_misses)
  OUTPUT=$cold

  local explains_no_slices=false explains_no_pieces=false explains_no_cache=false
  if [[ $cold == *'the program is not sliced, since '* ]]; then
    explains_no_slices=true
    expect_equal "$(number_after 'offlink: slices:')" 1
  else
    features+=(sliced)
  fi
  if [[ $cold == *'cache miss: piece '* ]]; then
    features+=(cut)
  elif [[ $explains_no_slices == false ]]; then
    explains_no_pieces=true
  fi
  if ((warm_misses == 0)); then
    features+=(cached)
  else
    explains_no_cache=true
  fi

  expect_equal "${features[*]}" "$expected"
  expect_equal "$(has_reason 'the program is not sliced, since ' "$culprit")" "$explains_no_slices"
  expect_equal "$(has_reason 'no slice is cut into pieces, since ' "$culprit")" "$explains_no_pieces"
  expect_equal "$(has_reason 'offlink: not cached: ' "$culprit")" "$explains_no_cache"
}

check 'sliced cut cached' '' link_amd --mllvm=-inline-threshold=7
check 'sliced cut cached' '' link_amd --mllvm=-unroll-count --mllvm=2 --mllvm=-inline-threshold --mllvm=2
check 'sliced cut cached' '' link_amd --mllvm=--amdgpu-kernarg-preload-count=16
check 'sliced cut cached' '' link_amd --mllvm=-amdgpu-assume-external-call-stack-size=64
check 'sliced cut cached' '' link_amd --passes 'lto<O1>,function(instcombine)'
check 'sliced cached' -amdgpu-function-calls=false link_amd --mllvm=-amdgpu-function-calls=false
check 'sliced cached' -enable-ipra=0 link_amd --mllvm=-enable-ipra=0
check cached -amdgpu-enable-hipstdpar link_amd --mllvm=-amdgpu-enable-hipstdpar --slice kernel
check cached "\`hipstdpar-select-accelerator-code\`" link_amd --passes 'hipstdpar-select-accelerator-code,lto<O2>'
check sliced -print-regusage link_amd --mllvm=-print-regusage
check '' -cgscc-inline-replay=replay link_amd --mllvm=-cgscc-inline-replay=replay
check sliced -cgscc-inline-replay=replay link_amd --mllvm=-cgscc-inline-replay=replay --slice kernel
check '' "\`helloworld\`" link_amd --passes 'lto<O2>,function(helloworld)'

check 'sliced cut cached' '' link_nvidia --mllvm=-amdgpu-enable-hipstdpar
check 'sliced cut cached' '' link_nvidia --ptxas-arg=-v --ptxas-arg=-dlcm --ptxas-arg=cg --ptxas-arg=-O2
check 'sliced cached' --maxntid=1024 link_nvidia --ptxas-arg=--maxntid=1024
check 'sliced cached' -maxrregcount=archmin link_nvidia --ptxas-arg=-maxrregcount --ptxas-arg=archmin
check cached --entry=first,second link_nvidia --ptxas-arg=--entry=first,second --slice kernel
check '' -pic=false link_nvidia --ptxas-arg=-pic=false
