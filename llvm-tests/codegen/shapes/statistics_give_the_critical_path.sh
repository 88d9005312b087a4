# The statistics end with the total work, the critical path and the counts. The critical path is shorter than the work,
# which shows what more cores would give.

export PLATFORM=hip
# shellcheck source=llvm-tests/codegen/support/shapes.sh
source "$SUPPORT/shapes.sh"
compile_shape templates --size 24

run link_for ./*.o -Wl,--offlink-stats,--wrapper-jobs=1 -o app
mapfile -t last_lines < <(tail -n 3 <<<"$OUTPUT")

[[ ${last_lines[0]} =~ ^'offlink: work: '([0-9.]+)' s'$ ]] || fail "the work is missing from: $OUTPUT"
work=${BASH_REMATCH[1]}
[[ ${last_lines[1]} =~ ^'offlink: critical path: '([0-9.]+)' s'$ ]] || fail "the critical path is missing from: $OUTPUT"
critical_path=${BASH_REMATCH[1]}
[[ ${last_lines[2]} == 'offlink: slices: '* ]] || fail "the counts are missing from: $OUTPUT"

expect_equal "$(jq -n "0 < $critical_path and $critical_path < $work")" true
