# With the recipe for Slurm, a link in a batch job distributes its work to that job's nodes.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"
OFFLINK_FLAGS+=' --offlink-stats --offlink-distribute-all'

with_make_arguments "$ROOT/scripts/with-server" slurm sbatch --wait --quiet --output=log "$RECIPES/slurm.sh"
run cat log
expect "$(number_after distributed:)" -gt 0

run ./app
expect_has 'energy 332833500'
