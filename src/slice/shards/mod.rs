//! Divides a large slice into *shards*, which are optimized in parallel and cached separately.
//!
//! A *slice* is a few kernels with all that they reach. The kernels of a library may reach hundreds of large functions
//! that are never inlined, which makes the whole library one slice. Its *main shard* then has the kernels and the
//! variables, and each other shard has one or a few of those functions, with the code that only they use.
//!
//! Like slicing, this reads only summaries. [`crate::bitcode::shards`] says how the shards are then optimized.
//!
//! | Module | Finds |
//! |---|---|
//! | `graph` | Which of the slice's definitions uses which |
//! | `roots` | Which definitions may be in another shard than their users |
//! | `layout` | Which shard owns each definition, and which others have a copy |
//! | `builder` | What each shard takes from each input, and the linkage of its symbols |

mod builder;
mod graph;
mod layout;
mod roots;

use super::Slice;
use super::graph::Graph;
use crate::bitcode::bind::Bindings;
use crate::bitcode::part::Selection;
use crate::bitcode::shards::Role;
use crate::resolve::UnitIndex;
use graph::SliceGraph;
use index_vec::IndexVec;
use layout::ShardLayout;
use roots::{Detaching, Roots};
use std::collections::{BTreeMap, BTreeSet};

/// The fewest instructions that must leave the main shard. Fewer are optimized within a tenth of a second.
const MIN_WEIGHT_TO_SHARD: u64 = 8192;
/// The number of instructions to aim for in a shard. The fixed cost of its jobs is then about a tenth of their time.
const USUAL_SHARD_SIZE: u64 = 2048;
/// Each shard reads the whole symbol table of its inputs, so it gets at least this many instructions for each symbol.
const INSTRUCTIONS_PER_INPUT_SYMBOL: u64 = 2;

index_vec::define_index_type! {
    /// The position of a shard in [`Slice::shards`]. Messages and saved files show this number.
    pub struct ShardIndex = u32;
    DISPLAY_FORMAT = "{}";
}

pub const MAIN_SHARD: ShardIndex = ShardIndex::from_raw_unchecked(0);

/// The description of one shard.
#[derive(Default)]
pub struct Shard {
    /// Names the shard in messages, by what it holds.
    pub title: String,
    /// The bitcode that the shard takes from each unit (input module), in link order.
    pub parts: BTreeMap<UnitIndex, Selection>,
    /// The linkage that the symbols get once the parts are linked into one module.
    pub bindings: Bindings,
    /// The symbols that the optimizer must treat in a special way, by name.
    pub roles: BTreeMap<String, Role>,
    /// The shard's instructions before optimization, with those that it copies.
    pub weight: u64,
    /// Whether the shard owns a symbol that is used other than by the calls of `callers`. If not, the shard is not
    /// needed once those have inlined all their calls.
    pub has_unknown_users: bool,
    /// The shards that call one of this shard's functions whose callers are all known. They all come earlier, and must
    /// be optimized before this one.
    pub callers: BTreeSet<ShardIndex>,
    /// The shards that this one calls directly, and whose functions' attributes it needs.
    pub callees: BTreeSet<ShardIndex>,
}

/// Returns the shards of `slice`, or none if it is to be optimized as one module. With a `forced_size`, which the tests
/// give, even a small slice gets shards of about that many instructions, and with 0 no slice gets any.
pub fn divide(program_graph: &Graph, slice: &Slice, forced_size: Option<u64>) -> IndexVec<ShardIndex, Shard> {
    let detaching = match forced_size {
        None if slice.weight >= MIN_WEIGHT_TO_SHARD => Detaching::Usual,
        None | Some(0) => return IndexVec::new(),
        Some(1) => Detaching::AllNeverInlined,
        Some(_) => Detaching::AlsoSmall,
    };
    if slice.piece_tag.is_some()
        && let Some(graph) = SliceGraph::new(program_graph.program, slice)
        && let Some(roots) = Roots::choose(&graph, detaching)
    {
        let layout = ShardLayout::new(&graph, &roots, forced_size.unwrap_or_else(|| choose_shard_size(&graph)));
        if layout.shards.len() > 1 && (forced_size.is_some() || is_worth_sharding(&graph, &layout)) {
            return builder::build(program_graph, &graph, &roots, &layout);
        }
    }
    IndexVec::new()
}

/// Returns the most instructions for a shard of several roots. The size grows in steps, so that an edit seldom changes
/// it.
fn choose_shard_size(graph: &SliceGraph) -> u64 {
    let units = graph.slice.parts.keys().map(|&unit| &graph.program.units[unit]);
    let most_symbols = units.map(|unit| unit.summary.symbols.len() as u64).max().unwrap_or_default();
    (most_symbols * INSTRUCTIONS_PER_INPUT_SYMBOL).next_power_of_two().max(USUAL_SHARD_SIZE)
}

/// Returns whether enough instructions leave the main shard, no shard has most of them, and the copies do not add too
/// many.
fn is_worth_sharding(graph: &SliceGraph, layout: &ShardLayout) -> bool {
    let mut owned_weights: IndexVec<ShardIndex, u64> = IndexVec::new();
    let mut copied_weight = 0;
    for shard in &layout.shards {
        owned_weights.push(shard.owned.iter().map(|&definition| graph.weight(definition)).sum());
        copied_weight += shard.copied.iter().map(|&definition| graph.weight(definition)).sum::<u64>();
    }

    let total: u64 = owned_weights.iter().sum();
    total - owned_weights[MAIN_SHARD] >= MIN_WEIGHT_TO_SHARD
        && owned_weights.iter().all(|&weight| weight <= total / 2)
        && copied_weight <= total / 2
}

#[cfg(test)]
mod tests;
