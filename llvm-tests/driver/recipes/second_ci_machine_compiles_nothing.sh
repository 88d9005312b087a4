# With the recipe for CI, a build of the main branch fills the remote cache. A build of another branch, on a machine
# with an empty local cache, then compiles nothing.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"
OFFLINK_FLAGS+=' --offlink-stats'

build_on_two_machines() {
  with_make_arguments env BRANCH=main "$RECIPES/ci.sh" &>first.log
  rm -r app cache
  with_make_arguments env BRANCH=topic "$RECIPES/ci.sh"
}
export -f build_on_two_machines with_make_arguments

run "$ROOT/scripts/with-server" s3 bash -euc build_on_two_machines
expect_has 'can be read' 'cache misses: 0'

run ./app
expect_has 'energy 332833500'
