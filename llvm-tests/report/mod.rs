//! Kernel reports, findings and diffs.

pub mod figures;
pub mod findings;
pub mod formats;
