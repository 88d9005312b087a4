//! Code generation: pieces, resource usage and debug information.

pub mod debug_info;
pub mod pieces;
pub mod resource_usage;
pub mod shapes;
