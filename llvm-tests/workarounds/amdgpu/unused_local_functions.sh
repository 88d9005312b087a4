# Without optimization, the backend crashes on a local function that nothing calls.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

echo 'define internal void @unused() { ret void }' >local.ll
sed 's/internal //' local.ll | amd_llc -O0 -o global.s
fault_unless amd_llc -O0 -disable-symbolication local.ll -o local.s
