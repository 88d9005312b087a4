# A slice takes its own file's copy of an inline function only if that copy equals the prevailing definition. Even the
# smallest difference makes it take the prevailing one.

# Bodies of a function `void (ptr %p, i32 %n)`. Each `«A|B»` is A in the first variant and B in the second.
bodies=(
  '%v = atomicrmw «add|sub» ptr %p, i32 5 monotonic'
  '%v = atomicrmw add ptr %p, i32 5 «|syncscope("agent")» monotonic'
  'store atomic i32 1, ptr %p «release|monotonic», align 4'
  'store «volatile|» i32 1, ptr %p'
  'store i32 1, ptr %p «|, !nontemporal !{i32 1}»'

  '%v = add «|nsw» i32 %n, 1
   store i32 %v, ptr %p'

  '%v = load float, ptr %p
   %w = fadd «|nsz» float %v, 0.0
   store float %w, ptr %p'

  '%v = getelementptr [«2|3» x i32], ptr %p, i32 %n
   store i32 1, ptr %v'

  '%v = load {i32, i32}, ptr %p
   %w = extractvalue {i32, i32} %v, «0|1»
   store i32 %w, ptr %p'

  '%v = load <2 x i32>, ptr %p
   %w = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <«i32 0, i32 0|i32 1, i32 1»>
   store <2 x i32> %w, ptr %p'

  '%a = add i32 %n, 1
   %b = mul i32 %n, 3
   %v = sub i32 «%a, %b|%b, %a»
   store i32 %v, ptr %p'

  'switch i32 %n, label %no [i32 «1|2», label %yes]
   yes:
   store i32 1, ptr %p
   br label %no
   no:'

  'call void @use(ptr %p, i32 «signext|zeroext» %n)'

  '%a = load i32, ptr «@one|@two»
   %b = load i32, ptr «@two|@one»
   %v = sub i32 %a, %b
   store i32 %v, ptr %p'
)

# Prints a module with an inline function for each body, and a kernel of the given name that calls them all. The names
# of local values do not count in the comparison, so each function's first label shows whose copy a slice took.
print_module() {
  local index
  echo '@one = private constant i32 1'
  echo '@two = private constant i32 2'
  echo 'declare void @use(ptr, i32)'

  for index in "${!bodies[@]}"; do
    cat <<EOF
define linkonce_odr hidden void @f$index(ptr %p, i32 %n) {
of_$1:
  ${bodies[index]}
  ret void
}
EOF
  done

  echo "define amdgpu_kernel void @$1(ptr %p, i32 %n) {"
  printf '  call void @f%d(ptr %%p, i32 %%n)\n' "${!bodies[@]}"
  echo '  ret void'
  echo '}'
}
first_variant() { sed -E 's/«(.*)\|.*»/\1/'; }
second_variant() { sed -E 's/«.*\|(.*)»/\1/'; }

print_module a | first_variant >a.ll
echo '@unrelated = global {i8, i64} zeroinitializer' >>a.ll
print_module equal | first_variant >equal.ll
print_module unequal | second_variant >unequal.ll
echo 'define void @use(ptr %p, i32 %n) { ret void }' >use.ll

run offlink link a.ll equal.ll unequal.ll use.ll --arch gfx90a --slice kernel -O0 --emit ll -o -
expect_count $((2 * ${#bodies[@]})) of_a:
expect_count ${#bodies[@]} of_equal:
expect_count 0 of_unequal:
