# The checks that the AMDGPU backend has the passes that offlink hooks into hold at each level, and under options that
# change its pipeline.

# shellcheck source=llvm-tests/workarounds/support/hooks.sh
source "$SUPPORT/hooks.sh"

write_calls >calls.ll
write_variable >variable.ll

# These links cut the module into pieces, which need the most hooks.
for option in -O0 -O1 -O2 --passes=globaldce --mllvm={-verify-machineinstrs,-disable-post-ra}; do
  run link_amd calls.ll --piece-size 1 -v "$option"
  grep -q ' pieces$' <<<"$OUTPUT" || fail "$option: the module was not cut"
done

for option in --emit={asm,obj} --mllvm={-global-isel,-disable-copyprop,-opt-bisect-limit=0}; do
  run link_amd calls.ll --piece-size 1 "$option"
done
run link_amd variable.ll --piece-size 1
