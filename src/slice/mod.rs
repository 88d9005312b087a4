//! Cuts a program into slices that can be optimized and compiled apart.
//!
//! A slice is a few kernels with a private copy of all the code that they reach. Copying is invisible
//! unless a program can tell two copies apart, and two things let it:
//!
//! - **State.** A variable that is written, or whose address is seen, gets one owner. Other slices refer to it.
//! - **Function addresses.** Whatever takes one, or calls through one, is tied to the *anchor*: the one slice that
//!   also holds constructors, assembly, and all that compiled objects call or are called by.
//!
//! No call crosses from one slice to another, so each is a closed program for the optimizer.

mod focus;
mod graph;
mod placement;
mod recipe;
mod sycl;

pub use recipe::Slice;
pub use sycl::split;

use crate::error::Result;
use crate::options::DeviceOptions;
use crate::resolve::Program;
use std::collections::BTreeSet;

/// `wanted` are the names that host code will look up. The result depends on nothing but the arguments.
pub fn cut(program: &Program, options: &DeviceOptions, wanted: &BTreeSet<String>) -> Result<Vec<Slice>> {
    let mut graph = graph::Graph::new(program, options, wanted);
    if !options.kernels.is_empty() {
        focus::keep_only(&mut graph, &options.kernels)?;
    }
    let placement = placement::place(&graph, options.slice);
    Ok(recipe::write(&graph, &placement))
}
