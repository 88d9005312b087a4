# A kernel that reads both a specialization constant and a `device_image_scope` variable is an error if a write to the
# variable, by another kernel or by the host, could be lost.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl_scoped.sh
source "$SUPPORT/sycl_scoped.sh"

cat >reads_both.ll <<'EOF'
define spir_kernel void @both(ptr addrspace(1) %out, ptr addrspace(4) %buffer) #0 {
  %factor = call spir_func i32 @_Z37__sycl_getScalar2020SpecConstantValueIiET_PKcPKvS4_(
      ptr addrspace(1) @factor.name, ptr addrspace(1) @factor, ptr addrspace(4) %buffer)
  %value = load i32, ptr addrspace(1) @scoped
  %product = mul i32 %factor, %value
  store i32 %product, ptr addrspace(1) %out
  ret void
}
EOF

expect_refusal() {
  expect_error "$@"
  expect_has "k.o: \`scoped\`" "the kernel \`both\` of k.o" 'drop device_image_scope'
}

compile_with_scoped_variable <<<"$(<reads_both.ll)$WRITES_SCOPED"
expect_refusal dpcpp_link k.o -o out

# offlink knows which functions of the SYCL runtime the host calls from the host's undefined symbols.
link_with_host_calls() {
  cat >host.c <<EOF
void memcpyToDeviceGlobal(), set_specialization_constant_impl();
void use() { $1 }
EOF
  clang -c host.c
  offlink embed host.o k.pack -o k.o
  dpcpp_link k.o -Wl,--unresolved-symbols=ignore-all -o out
}

compile_with_scoped_variable <reads_both.ll
expect_refusal link_with_host_calls 'memcpyToDeviceGlobal(); set_specialization_constant_impl();'

for harmless in 'memcpyToDeviceGlobal();' 'set_specialization_constant_impl();'; do
  run link_with_host_calls "$harmless"
  expect_output ''
done
