//! Workarounds for Clang's OpenMP code, for `openmp-opt` and for the OpenMP runtime for GPUs.
//!
//! `argument_memory.cpp` has no Rust side, and hooks into the optimizer.

mod norecurse;
mod partial_teams;

pub use norecurse::drop_false_norecurse;
pub use partial_teams::fix_partial_teams;
