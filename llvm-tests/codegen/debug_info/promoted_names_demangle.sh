# A local symbol that is made global, for another slice or piece to use, gets a name that LLVM and GNU can both demangle.
# FOR-EACH: PLATFORM hip cuda cpu

# shellcheck source=llvm-tests/codegen/support/debug_info.sh
source "$SUPPORT/debug_info.sh"

build_debug_fixture
llvm-nm -j app.image | grep '^_Z.*_offlink_' >promoted

for demangler in llvm-cxxfilt c++filt; do
  run "$demangler" <promoted
  expect_lacks _Z
  expect_has 'total[abi:_offlink_' 'count(long)::calls[abi:_offlink_'
  if [[ $PLATFORM == hip ]]; then
    expect_has 'long measure[abi:_offlink_' ']<20>(long)'
  fi
done
