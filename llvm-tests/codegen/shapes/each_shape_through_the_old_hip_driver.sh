# Each shape gives right answers when offlink takes the place of lld under the old HIP driver.
# FOR-EACH: SHAPE library table constants templates one-file

# shellcheck source=llvm-tests/codegen/support/shapes.sh
source "$SUPPORT/shapes.sh"
# shellcheck source=llvm-tests/driver/support/old_hip_driver.sh
source "$ROOT/llvm-tests/driver/support/old_hip_driver.sh"

"$ROOT/scripts/make-shape" . "$SHAPE" --size "$(small_size "$SHAPE")" --model hip
old_clang -fgpu-rdc -c ./*.hip
old_link -fgpu-rdc ./*.o -o app
# Only a link by offlink makes the cache.
expect -e "$OFFLINK_CACHE_DIR"

PLATFORM=hip run run_on ./app
expect_output "ok $(kernel_count "$SHAPE") kernels"
