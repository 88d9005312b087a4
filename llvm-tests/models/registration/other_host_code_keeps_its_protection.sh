# Besides the registration object, offlink gives linkers edited copies of host objects, and the objects of a CPU image.
# Those keep the note of `-fcf-protection`.

# Two directories compile one path, so their static kernels have one name, and the second object is edited.
for value in 1 2; do
  mkdir "$value"
  echo "static __global__ void k(int *p) { *p = $value; } void *address$value = (void *)k;" >"$value/k.hip"
  (cd "$value" && hipcc -Xarch_host -fcf-protection=full -fuse-cuid=hash k.hip)
done
run offlink wrap --linker-path="$(command -v ld.lld)" -v -r 1/k.o 2/k.o -z cet-report=error -o out
expect_lacks ' 2/k.o -z'
run llvm-readelf -n out
expect_has 'IBT, SHSTK'

ompcc -fcf-protection=full "$FIXTURES"/example/*.c
for slices in auto none; do
  offlink link main.o physics.o --arch generic --slice "$slices" --emit obj -o device.o
  run llvm-readelf -n device.o
  expect_has 'IBT, SHSTK'
done
