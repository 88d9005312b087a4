# Each function that offlink supplies gives the host's results, for ordinary and for special values.
# FOR-EACH: PLATFORM hip cuda
# FOR-EACH: TYPE float double
# FOR-EACH: PROGRAM real builtins complex helpers

flags=(-std=c++20 -DT="$TYPE" -ffp-contract=off)
if [[ $TYPE == float ]]; then flags+=(-DF=f); else flags+=(-DF=); fi
if [[ $PROGRAM == builtins ]]; then flags+=(-DBUILTINS -fno-math-errno); else flags+=(-fno-builtin); fi
compile_for "${flags[@]}" "$FIXTURES/device-library/${PROGRAM/builtins/real}.cpp" -o program.o

run link_for program.o -o app
expect_output ''
run run_on ./app
expect_has 'ok '
