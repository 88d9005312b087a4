//! What a report could not see, so that a lack of findings is not taken for health.

use super::model::{Kernel, TargetReport};

/// A sentence for each kind of figure that some kernel of a GPU lacks.
pub fn of(report: &TargetReport) -> Vec<&'static str> {
    let lacks = |is_missing: fn(&Kernel) -> bool| report.target().is_gpu() && report.kernels.iter().any(is_missing);
    let has_image = !lacks(|kernel| kernel.figures.registers.is_none());
    let unknowns = [
        (!has_image, "registers, spills, stack and occupancy, which only an image has"),
        (has_image && lacks(|kernel| kernel.figures.spill_bytes.is_none()), "spills, which this image does not record"),
        (
            lacks(|kernel| kernel.figures.spill_bytes.is_some() && kernel.total_spill_bytes.is_none()),
            "the spills of called functions",
        ),
        (has_image && lacks(|kernel| kernel.occupancy.is_none()), "occupancy, for want of this processor's limits"),
        (
            lacks(|kernel| kernel.slice.is_none()),
            "variables, lines, indirect calls and remarks, which a link gives with --offlink-report",
        ),
    ];
    unknowns.into_iter().filter(|&(holds, _)| holds).map(|(_, what)| what).collect()
}
