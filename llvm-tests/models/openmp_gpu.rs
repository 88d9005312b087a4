//! Generated OpenMP programs for GPUs, with the real device runtime.

use crate::differential::{generated, trial};

/// The fault shows only in a program with so many target regions that the runtime's entry function is not inlined.
/// These seeds give such programs for AMD.
#[test]
fn the_runtime_that_a_nested_region_enters_again_saves_its_registers() {
    for seed in [1708, 1783] {
        trial::assert_right(seed, generated::write_program);
    }
}
