# The report of a finished AMD image has its calls and tail calls, whether they are direct or go through the GOT.

cat >k.ll <<'END'
define hidden void @before() { ret void }
define void @preemptible() { ret void }
define void @tail_preemptible() { ret void }
define void @unrelated() { ret void }
define hidden void @tail_direct() { tail call void @after() ret void }
define hidden void @tail_through_got() { tail call void @tail_preemptible() ret void }
define hidden void @unreached() { call void @unrelated() ret void }
define amdgpu_kernel void @k() {
  call void @before()
  call void @preemptible()
  call void @tail_direct()
  call void @tail_through_got()
  ret void
}
define hidden void @after() { ret void }
END

# The last processor of each generation, and of gfx12 before gfx1250.
mapfile -t processors < <(llc -march=amdgcn -mcpu=help </dev/null 2>&1 |
  awk '/^ *gfx[0-9]+ +- Select/ { last[$1 ~ /^gfx125/ ? "gfx125" : substr($1, 1, length($1) - 2)] = $1 }
    END { for (generation in last) print last[generation] }')
expect "${#processors[@]}" -ge 7

for processor in "${processors[@]}"; do
  echo "checking $processor"
  llc -mtriple=amdgcn-amd-amdhsa -mcpu="$processor" -filetype=obj k.ll -o k.o
  ld.lld -shared k.o -o image
  offlink report image --format json >r.json
  run jq -r '[.targets[0].kernels[0].functions[] | select(.caller) | "\(.caller) \(.symbol)"] | sort[]' r.json
  expect_output 'k before' 'k preemptible' 'k tail_direct' 'k tail_through_got' 'tail_direct after' \
    'tail_through_got tail_preemptible'
done
