//! The remote cache and distributed compilation, with real servers on loopback.

pub mod distributors;
pub mod remote_cache;
pub mod servers;
