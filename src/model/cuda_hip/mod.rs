//! What CUDA and HIP share: the names that clang makes up for them, and the shape of their registration calls.

pub mod names;
mod registration;

pub use registration::{RuntimeApi, VariableCall};
