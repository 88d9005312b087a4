# The hooks at `openmp-opt` and at LDS lowering report no error if a pipeline or an option leaves their pass out.

# shellcheck source=llvm-tests/workarounds/support/hooks.sh
source "$SUPPORT/hooks.sh"

{ write_calls && write_openmp_flags; } >calls.ll
{ write_variable && write_openmp_flags; } >variable.ll

for option in -O0 -O1 -O2 --passes={'lto<O0>','lto<O3>','default<O2>',globaldce,amdgpu-lower-module-lds} \
  --mllvm={-openmp-opt-disable,-opt-bisect-limit=0,-amdgpu-enable-lower-module-lds=0}; do
  run link_amd calls.ll --emit ll "$option"
done
run link_amd variable.ll --emit ll
