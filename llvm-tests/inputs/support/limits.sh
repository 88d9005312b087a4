# What the tests of limits share.

# Runs a command with caps on memory and processor time, which input past a limit must not reach.
capped() {
  ulimit -d 2000000 -t 20
  "$@"
}

# The arguments of a link of k.ll that uses many threads.
LINK_ARGUMENTS=(link k.ll --arch gfx90a --slice kernel --cache off -j 8)

# Writes k.ll, and links it under no limit to the file `unlimited`.
link_four_kernels() {
  printf 'define amdgpu_kernel void @%s() { ret void }\n' a b c d >k.ll
  offlink "${LINK_ARGUMENTS[@]}" -o unlimited
}

# expect_success_from_some_limit_on FUNCTION LIMIT... calls the function with each of the rising limits. It must fail
# under the first. From some limit on it must always succeed, in silence, and make an `image` equal to `unlimited`.
expect_success_from_some_limit_on() {
  local limit outcomes=''
  for limit in "${@:2}"; do
    rm -f image
    try "$1" "$limit"
    if ((STATUS == 0)); then
      expect_output ''
      cmp image unlimited
      outcomes+=' passed'
    else
      outcomes+=' failed'
    fi
  done
  [[ $outcomes =~ ^( failed)+( passed)+$ ]] || fail "under the limits ${*:2}, the links$outcomes"
}
