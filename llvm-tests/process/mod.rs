//! Threads, resource limits, signals and crashes.

pub mod crashes;
pub mod scheduling;
