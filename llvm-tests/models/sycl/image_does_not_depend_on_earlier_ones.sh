# A SPIR-V image has the same bytes whether it is compiled alone or after other images in the same process.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

# Prints a kernel with NUMBER + 1 loops, whose atomics use the synchronization scopes in an order of its own.
print_kernel() {
  local number=$1 scopes=(subgroup workgroup device) loop
  echo 'target triple = "spir64-unknown-unknown"'
  echo "define spir_kernel void @k$number(ptr addrspace(1) %p) \"sycl-module-id\"=\"k\" {"
  echo '  br label %b0'
  for ((loop = 0; loop <= number; loop++)); do
    cat <<EOF
b$loop:
  %v$loop = atomicrmw add ptr addrspace(1) %p, i32 $loop syncscope("${scopes[(number + loop) % 3]}") monotonic
  %c$loop = icmp eq i32 %v$loop, $number
  br i1 %c$loop, label %b$((loop + 1)), label %b$loop
EOF
  done
  echo "b$loop:"
  echo '  ret void'
  echo '}'
}

# link_and_dump DIRECTORY ARGUMENT...
link_and_dump() {
  run dpcpp_link "${@:2}" \
    "-Wl,--offlink-cache=off,--wrapper-jobs=1,--sycl-post-link-options=-split=kernel,--sycl-dump-device-code=$1"
}

validate_and_hash() {
  local image
  for image in "$1"/*; do
    spirv-val "$image"
    md5sum <"$image"
  done | sort
}

for number in {0..11}; do
  print_kernel "$number" >"k$number.ll"
  sycl_object "k$number.ll" '' "k$number.o"
  link_and_dump alone "k$number.o" -o "app$number"
done
link_and_dump together k*.o

expect_equal "$(validate_and_hash together)" "$(validate_and_hash alone)"
