# A saved job holds all that its slice needs: another process, in another directory, compiles it to the same bytes.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/cache/support/jobs.sh
source "$SUPPORT/jobs.sh"

for part in 1 2; do
  compile_for -DPART="$part" "$FIXTURES/slicing/variables.cpp" -o "$part.o"
done
link_for 1.o 2.o -Wl,--offlink-save-jobs=jobs -o app

expect "$(run_saved_jobs)" -gt 1
