//! What a GPU family provides for OpenMP teams that are only part of their thread block.
//!
//! A barrier or a shuffle that waits for all threads would hang such a team, so OpenMP's support in `model/` replaces
//! those calls with the family's own code.

pub struct PartialTeamSupport {
    /// The IR text that defines the replacements for the barrier and the shuffle.
    pub code: &'static str,
    /// How the names of the intrinsics start that wait for a whole block.
    pub block_barrier_prefix: &'static str,
    /// The size of a warp, if a shuffle waits for each thread that its mask names.
    pub shuffles_wait_for_warp: Option<u64>,
}
