//! The ways to start a link. Only the Rust API is tested in Rust: the scripts beside this file test the command lines.

pub mod library;
