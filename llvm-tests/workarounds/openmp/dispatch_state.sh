# When a loop with a dynamic schedule begins, each thread loads `ThreadDST` and thread 0 then stores to it, with no barrier
# between. Only a race would show that in a program, so this test reads the order of the runtime's instructions.
# FOR-EACH: PLATFORM openmp-amd

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

llvm-extract -S --func=__kmpc_dispatch_init_4 "$(device_runtime_bitcode gfx90a)" -o init.ll
events=$(sed -nE 's/^ .*\b(load|store) .*ThreadDST.*/\1/p; s/^ .*call .*barrier.*/barrier/p' init.ll | paste -sd ' ')
OUTPUT=$events expect_has load store barrier
fault_if grep -q '^load store' <<<"$events"
