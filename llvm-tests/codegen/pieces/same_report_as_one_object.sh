# The report gives each kernel the same calls and remarks, whether or not its slice was cut into pieces.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

compile_for -gline-tables-only "$FIXTURES/pieces/calls.cpp"
for size in "$FINEST" "$UNCUT"; do
  link_for calls.o -Wl,--offlink-piece-size="$size",--offlink-report=report.json -o app
  jq '.targets[0].kernels[] | {symbol, calls, remarks}' report.json >"kernels.$size"
done

diff "kernels.$FINEST" "kernels.$UNCUT"
run cat "kernels.$FINEST"
expect_has two_frames NeverInline
expect_lacks _offlink_
