# One kernel reaches a function in each of many archive members, and each of those calls one in another member. The slice
# gets all of them, with every symbol that a member lists as used, and the bytes do not depend on the threads. The row
# `joining` of scripts/bench shows how the time of such a link grows.

triple='target triple = "amdgcn-amd-amdhsa"'

# member NAME CALLEE: a function that calls CALLEE, and a variable that only `llvm.compiler.used` keeps.
member() {
  cat >"$1.ll" <<EOF
$triple
@marker_$1 = internal addrspace(1) global i8 0
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @marker_$1 to ptr)]
declare i32 @$2()
define i32 @$1() { %x = call i32 @$2() ret i32 %x }
EOF
  "llvm-as-$V" "$1.ll"
}

echo "$triple" >k.ll
calls=
for number in {1..12}; do
  member "outer$number" "inner$number"
  member "inner$number" llvm.amdgcn.workitem.id.x
  echo "declare i32 @outer$number()" >>k.ll
  calls+=" call i32 @outer$number()"
done
member unused missing
echo "define amdgpu_kernel void @k() { $calls ret void }" >>k.ll
"llvm-ar-$V" rc members.a ./*.bc

for threads in 1 4; do
  offlink link k.ll members.a --arch gfx90a --cache off --passes verify --emit bc -j $threads -o "joined$threads"
done
cmp joined1 joined4

"llvm-dis-$V" joined1 -o joined.ll
expect_equal "$(grep -cE '^define .* @(outer|inner)[0-9]+\(' joined.ll)" 24
expect_equal "$(grep '^@llvm.compiler.used' joined.ll | grep -o '@marker_' | wc -l)" 24
