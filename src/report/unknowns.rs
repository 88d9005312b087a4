//! Says what a report could not see, so that a lack of *findings* (likely causes of a slow kernel) is not taken to mean
//! that the kernels are fine.

use super::model::{Figure, TargetReport};

/// Returns a phrase for each kind of information that some kernel in `report` lacks. A CPU's report gets none.
pub fn describe(report: &TargetReport) -> Vec<&'static str> {
    let mut unknowns = Vec::new();
    if !report.target().is_gpu() {
        return unknowns;
    }

    let kernels = &report.kernels;
    // Register counts come only from machine code, so a report that lacks them was made without a finished image.
    let has_image = kernels.iter().all(|kernel| kernel.resources.registers.is_some());
    if !has_image {
        unknowns.push("registers, spills, stack and occupancy, which only an image has");
    }
    if has_image && kernels.iter().any(|kernel| kernel.resources.spill_bytes.is_none()) {
        unknowns.push("spills, which this image does not record");
    }
    if kernels
        .iter()
        .any(|kernel| kernel.resources.spill_bytes.is_some() && matches!(kernel.spills(), Figure::AtLeast(_)))
    {
        unknowns.push("the spills of called functions");
    }
    if has_image && kernels.iter().any(|kernel| kernel.occupancy.is_none()) {
        unknowns.push("occupancy, for want of this processor's limits");
    }
    // Only the report of a link says which slice, or group of kernels, a kernel was compiled in.
    if kernels.iter().any(|kernel| kernel.slice.is_none()) {
        unknowns.push(if report.is_of_link {
            "variables, lines, indirect calls and remarks of the kernels that were compiled without -foffload-lto"
        } else {
            "variables, lines, indirect calls and remarks, which a link gives with --offlink-report"
        });
    }
    unknowns
}
