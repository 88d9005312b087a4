//! Cuts a resolved program into slices, which can be optimized and compiled independently.
//!
//! A *slice* is a few kernels with a private, internalized copy of all the code that they reach. No call crosses from
//! one slice to another, so each is a whole program for the optimizer. A symbol is copied only if it is proven that
//! the program cannot tell two copies apart. Every other symbol exists once, in one of two ways:
//!
//! - A *non-copyable* variable is defined by one slice, and the other slices import it.
//! - A function that must exist once, such as an address-taken one, is *anchored*: it goes into the *anchor* slice,
//!   with every kernel that reaches it. The anchor also holds constructors, assembly, named sections, and the code
//!   that calls native objects or is called by them.
//!
//! The slicer reads no bitcode. It sees only the summary of each *unit*, which is one input's device module. [`cut`]
//! runs these phases, and each returns a value that the later ones borrow:
//!
//! | Module | Finds |
//! |---|---|
//! | `graph` | Which symbol refers to which prevailing definition, across the whole program |
//! | `gc_roots` | What is used from outside the bitcode, and so must be kept |
//! | `liveness` | What the GC roots reach |
//! | `escapes` | Whose address escapes |
//! | `anchor` | What must be in the anchor slice, and why |
//! | `copyability` | What must have one definition in the image |
//! | `unused_kernels` | What stays live without the kernels that no host code can launch |
//! | `kernel_filter` | What stays live if the user asks for only some kernels |
//! | `groups`, `libraries` | Which kernels and variables must share a slice, and which should |
//! | `packing` | Which other kernels share a slice |
//! | `placement` | Which slice defines each of them |
//! | `contents` | What else each slice copies or imports |
//! | `builder`, `debug_info` | What each slice takes from each unit, and the linkage of its symbols |
//! | `shards` | Which functions of a large slice are optimized apart from the rest |

mod anchor;
mod builder;
mod contents;
mod copyability;
mod costs;
mod debug_info;
mod escapes;
mod expected_symbols;
mod gc_roots;
mod graph;
mod groups;
mod kernel_filter;
mod libraries;
mod liveness;
mod odr_copies;
mod packing;
mod placement;
mod shards;
mod shared_names;
mod sycl;
mod unused_kernels;

pub use expected_symbols::ExpectedSymbols;
pub use packing::AssemblerRuns;
pub use shards::{MAIN_SHARD, Shard, ShardIndex};
pub use sycl::split_sycl;
pub use unused_kernels::HostUses;

use crate::bitcode::bind::Bindings;
use crate::bitcode::part::Selection;
use crate::error::Result;
use crate::options::{DeviceOptions, SliceMode};
use crate::resolve::{Program, SymbolId, UnitIndex};
use anchor::Anchoring;
use copyability::Copyability;
use escapes::Escapes;
use gc_roots::ExternalUses;
use graph::Graph;
use index_vec::IndexVec;
use liveness::Liveness;
use shared_names::SharedNames;
use std::collections::BTreeMap;

/// The description of one slice: the definitions that make it up, and the linkage that they get.
#[derive(Default)]
pub struct Slice {
    /// Names the slice in messages, by what it holds.
    pub label: String,
    /// The symbols of the slice's kernels.
    pub kernels: Vec<String>,
    /// The kernels of a SYCL image, and the functions that it offers to other images. Empty for other slices.
    pub entry_points: Vec<String>,
    /// The slice's *parts*: the bitcode that it takes from each unit, in link order.
    pub parts: BTreeMap<UnitIndex, Selection>,
    /// The linkage that the symbols get once the parts are linked into one module.
    pub bindings: Bindings,
    /// An estimate of the cost of compiling the slice, from its instructions and data before optimization.
    pub weight: u64,
    /// No call leads from the slice to another object of the image, or back. So the assembler may be told that the
    /// slice is a whole program.
    pub is_closed: bool,
    /// The slice has assembly that may read a file, so no cache key can tell when its code is out of date.
    pub may_read_files: bool,
    /// The slice imports a variable whose value the optimizer might know if the program were one module. So the slice
    /// may keep dead code that one module would drop, and an undefined symbol in such code is no proof that the link
    /// must fail.
    pub imports_unknown_value: bool,
    /// A suffix that is unique to this slice, or `None` if the slice must stay one object. After optimization, a large
    /// slice may be cut into *pieces* that each become an object. A local symbol that several pieces use then becomes
    /// global, and the suffix keeps its name from clashing with another slice's.
    pub piece_tag: Option<String>,
    /// The groups of functions in which a large slice may be optimized. Any other slice has none.
    pub shards: IndexVec<ShardIndex, Shard>,
    /// For each kernel that must be in the anchor slice, the reason in words.
    pub anchor_reasons: BTreeMap<String, String>,
}

/// Cuts `program` into slices, and lists the symbols that the linked image must then have.
///
/// `host` says which symbols host code uses. The result depends on nothing but the arguments.
pub fn cut(
    program: &Program,
    options: &DeviceOptions,
    mode: SliceMode,
    assembler_runs: AssemblerRuns,
    host: &HostUses,
) -> Result<(Vec<Slice>, ExpectedSymbols)> {
    let analysis = Analysis::run(program, options, host)?;
    let placement = placement::place(&analysis, mode, assembler_runs, options.level());
    let contents = contents::collect(&analysis, &placement);
    let shared_names = SharedNames::new(&analysis, &contents);

    let mut slices = Vec::new();
    for contents in &contents {
        let slice = builder::build(&analysis, &placement, &shared_names, contents);
        if !slice.parts.is_empty() {
            slices.push(slice);
        }
    }
    debug_info::divide(program, &mut slices);
    if mode != SliceMode::None && program.target.family().pieces.is_some() {
        for slice in &mut slices {
            slice.shards = shards::divide(&analysis.graph, slice, options.shard_size);
        }
    }

    Ok((slices, ExpectedSymbols::collect(&analysis, &shared_names, host)))
}

/// Returns `start` and all the symbols of `program` that it refers to, directly or not.
pub fn reachable_from(program: &Program, start: SymbolId) -> Vec<SymbolId> {
    let graph = Graph::new(program);
    graph.reachable_from([graph.node(start.unit, start.symbol)]).iter().map(|node| graph.id(node)).collect()
}

/// Everything that is known of a program's symbols before any of them is given a slice.
struct Analysis<'p> {
    graph: Graph<'p>,
    external: ExternalUses,
    liveness: Liveness,
    /// The symbols that are still live once kernels are dropped. The other fields describe the whole program.
    kept: Liveness,
    escapes: Escapes,
    anchoring: Anchoring,
    copyability: Copyability,
}

impl<'p> Analysis<'p> {
    fn run(program: &'p Program, options: &DeviceOptions, host: &HostUses) -> Result<Self> {
        let libcalls = program.target.libcalls();
        let graph = Graph::new(program);
        let external = ExternalUses::find(&graph, options, &host.registered, &libcalls);
        let liveness = Liveness::mark(&graph, external.gc_roots(&graph));
        let escapes = Escapes::find(&graph, &liveness);
        let anchoring = Anchoring::find(&graph, &external, &liveness, &escapes, options, &libcalls);
        let copyability = Copyability::decide(&graph, &external, &liveness, &escapes, &anchoring);

        // The filters come last, so that the kernels that stay compile as they would in the whole program.
        let kept = unused_kernels::drop_from(&graph, liveness.clone(), host, &external.initializers, &libcalls);
        let kept = kernel_filter::apply(&graph, &external, kept, &options.kernels)?;
        Ok(Self { graph, external, liveness, kept, escapes, anchoring, copyability })
    }
}

#[cfg(test)]
mod tests;
