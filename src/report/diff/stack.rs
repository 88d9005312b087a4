//! Compares the stacks of two builds of a kernel.
//!
//! LLVM declares no stack for what an indirect call reaches, and little for recursion. offlink declares more. So the
//! declared size of such a stack says more about the linker than about the kernel, and the frames are compared instead.

use super::OldAndNew;
use crate::report::model::Kernel;
use crate::target::{LARGEST_DYNAMIC_STACK, LARGEST_STACK};

/// Returns whether the stack of `kernel` is unbounded, or is the fixed one that offlink gives to recursion that is too
/// large for HIP's dynamic stack.
pub fn has_unknown_depth(kernel: &Kernel) -> bool {
    kernel.resources.stack_unbounded == Some(true) || declared_bytes(kernel) == LARGEST_STACK
}

/// Returns whether the stack of `kernel` has an unknown depth, or is a fixed one that may stand in for such a stack.
pub fn may_have_unknown_depth(kernel: &Kernel) -> bool {
    let may_call_indirectly = kernel.calls.as_ref().is_none_or(|calls| calls.iter().any(|call| call.callee.is_none()));
    has_unknown_depth(kernel) || (may_call_indirectly && declared_bytes(kernel) > LARGEST_DYNAMIC_STACK)
}

fn declared_bytes(kernel: &Kernel) -> u64 {
    kernel.stack().known_part().into()
}

/// Returns whether the stacks of both builds are of the sort whose declared size depends on the linker.
pub fn are_compared_by_frames(old: &Kernel, new: &Kernel) -> bool {
    (has_unknown_depth(old) && may_have_unknown_depth(new)) || (has_unknown_depth(new) && may_have_unknown_depth(old))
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
