//! Generated programs, each built in two ways that must agree.

pub mod csmith;
pub mod cuts;
pub mod generated;
pub mod generator;
pub mod trial;
pub mod unused_kernels;
