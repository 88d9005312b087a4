//! Cuts a program into slices that can be optimized and compiled apart.
//!
//! A slice is a few kernels with a private copy of all the code that they reach. A thing is copied only if it is
//! proven that the program cannot tell two copies apart. All else exists once, in one of two ways:
//!
//! - A variable gets one **owner**, and other slices refer to it.
//! - A function is **tied** to the *anchor*, with all that reaches it. That is the one slice which also holds
//!   constructors, assembly, named sections, and all that compiled objects call or are called by.
//!
//! No call crosses from one slice to another, so each is a closed program for the optimizer.
//!
//! The steps, each in a file of its own. `docs/architecture.md` has a glossary.
//!
//! 1. `graph`: who refers to whom, through the whole program.
//! 2. `roots`: what must stay though no bitcode refers to it.
//! 3. `owners`: what is live, and whose address something may see.
//! 4. `ties`: what must be in the anchor.
//! 5. `owners`, again: what has one owner. All else is copied.
//! 6. `groups`: which things that have an owner cannot be parted.
//! 7. `costs` and `libraries`: which should not be, since they share much code.
//! 8. `placement`: which slice holds each of them.
//! 9. `recipe`: what each slice takes from each input, and how it binds the symbols.

mod costs;
mod debug_info;
mod focus;
mod graph;
mod groups;
mod libraries;
mod own_copies;
mod owners;
mod placement;
mod promises;
mod recipe;
mod roots;
mod shared_names;
mod sycl;
mod ties;

pub use promises::ExpectedSymbols;
pub use recipe::Slice;
pub use sycl::split;

use crate::error::Result;
use crate::options::{DeviceOptions, SliceMode};
use crate::resolve::Program;
use std::collections::BTreeSet;

/// `registered` are the names that host code will look up. The result depends on nothing but the arguments.
pub fn cut(
    program: &Program,
    options: &DeviceOptions,
    mode: SliceMode,
    registered: &BTreeSet<String>,
) -> Result<(Vec<Slice>, ExpectedSymbols)> {
    let (mut graph, libcalls) = (graph::Graph::new(program), program.target.libcalls());
    roots::find(&mut graph, options, registered, &libcalls);
    owners::mark_live(&mut graph);
    ties::find(&mut graph, options, &libcalls);
    owners::assign(&mut graph);
    if !options.kernels.is_empty() {
        focus::keep_only(&mut graph, &options.kernels)?;
    }
    let placement = placement::place(&graph, mode, options.level() > 0);
    let (mut slices, promises) = recipe::write(&graph, &placement);
    debug_info::divide(program, &mut slices);
    Ok((slices, promises))
}
