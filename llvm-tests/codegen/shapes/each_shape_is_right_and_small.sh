# Each shape gives right answers, from an image that is at most 30% larger than that of clang-linker-wrapper.
# FOR-EACH: SHAPE library table constants templates one-file
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/shapes.sh
source "$SUPPORT/shapes.sh"
compile_shape "$SHAPE" --size "$(small_size "$SHAPE")"

peer link_for ./*.o -o control
link_for ./*.o -o app
for program in control app; do
  run run_on "./$program"
  expect_output "ok $(kernel_count "$SHAPE") kernels"
  offlink extract "$program" -o "$program.image"
done

control_size=$(stat -c %s control.image)
expect "$(stat -c %s app.image)" -le $((control_size * 13 / 10))
