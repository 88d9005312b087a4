//! Compares the stacks of two builds of a kernel.
//!
//! LLVM declares no stack for what an indirect call reaches, and little for recursion. offlink declares more. So the
//! declared size of such a stack says more about the linker than about the kernel, and the frames are compared instead.

use super::OldAndNew;
use crate::report::model::Kernel;

/// The fixed size that offlink gives a stack of unknown depth if it is too large for HIP's dynamic one.
const SIZE_FOR_UNKNOWN_DEPTH: u32 = (128 << 10) - 16;

pub fn has_unknown_depth(kernel: &Kernel) -> bool {
    kernel.resources.stack_unbounded == Some(true) || kernel.resources.stack_bytes == Some(SIZE_FOR_UNKNOWN_DEPTH)
}

/// Returns the sum of the frames that each report knows, if both know any.
pub fn frame_bytes(old: &Kernel, new: &Kernel) -> Option<OldAndNew<u32>> {
    // A link knows more callees than a finished program shows, so between those only the kernel's own frame counts.
    let counted = if old.calls.is_some() == new.calls.is_some() { usize::MAX } else { 1 };
    let sum = |kernel: &Kernel| {
        let frames = kernel.functions.iter().take(counted).filter_map(|function| function.resources.frame_bytes);
        let bounded_stack = if has_unknown_depth(kernel) { None } else { kernel.resources.stack_bytes };
        frames.reduce(u32::saturating_add).or(bounded_stack)
    };
    Some(OldAndNew { old: sum(old)?, new: sum(new)? })
}

/// Returns whether `new` is known to use more stack than `old`.
pub fn has_grown(old: &Kernel, new: &Kernel) -> bool {
    if !has_unknown_depth(old) && !has_unknown_depth(new) && old.resources.stack_bytes != new.resources.stack_bytes {
        return new.resources.stack_bytes > old.resources.stack_bytes;
    }
    frame_bytes(old, new).is_some_and(|frames| frames.new > frames.old)
}
