//! The integration tests that are written in Rust. `README.md` describes these and the shell tests beside them.

mod cache;
mod differential;
mod driver;
mod inputs;
mod layers;
mod models;
mod slicing;
mod support;
