# Without an option, the backend aborts on a constructor outside OpenMP.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @construct, ptr null }]

define void @construct() { ret void }
EOF
try nvidia_llc -disable-symbolication k.ll -o k.ptx
((STATUS == 0)) || expect_has 'nontrivial global ctor'
fault_if test "$STATUS" != 0
