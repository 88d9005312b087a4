# A call survives optimization even when it is the only call to its function in a slice.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/slicing/support/fixtures.sh
source "$SUPPORT/fixtures.sh"

# Where openmp-opt runs on a GPU, it deletes a call in clang-linker-wrapper's one module too, so that is no control.
case $PLATFORM in
  openmp-nvidia)
    check_fixture_build fewer_callers debug without-control
    check_fixture_build fewer_callers optimized without-control
    ;;
  openmp-amd)
    check_fixture_build fewer_callers debug
    check_fixture_build fewer_callers optimized without-control
    ;;
  *) check_fixture fewer_callers ;;
esac
