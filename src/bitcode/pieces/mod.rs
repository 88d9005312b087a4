//! Cuts a large optimized slice into pieces, whose code is generated in parallel and cached separately.
//!
//! A *slice* is a few kernels with all that they reach, optimized as one module. A *piece* is some of its functions or
//! variables, and becomes one object.
//!
//! Each kernel must get the same code and resource usage from the pieces as from the uncut slice. So the *target
//! family*, such as NVPTX or AMDGPU, first runs the passes of its backend that need the whole module, and says whether
//! the remaining passes are known to be safe on pieces. Then each definition is assigned to one piece, and gets a
//! global name if another piece uses it. No definition is copied, so each still has one address.
//!
//! The pieces of functions come first, callees before their callers. Then come the pieces of kernels, and last one
//! piece with the variables that several pieces use. [`part::extract`] later takes each piece from the slice's bitcode.

mod graph;
mod groups;
mod layout;
mod shared_memory;

use super::part::{self, DebugInfo, Selection};
use crate::llvm::{self, Linkage, Machine, Module, Visibility};
use crate::names;
use crate::symbols::DebugDetail;
use crate::target::Family;
use graph::{NodeIndex, NodeKind, SymbolGraph};
use groups::Group;
use index_vec::IndexVec;
use layout::PieceLayout;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How to cut one slice.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cutting {
    /// The suffix for the local symbols that become global. The suffix differs for each slice, since slices may have
    /// local symbols of one name.
    pub tag: String,
    /// A limit on the instructions of a piece, to use instead of the limit that is chosen from the size of the slice.
    pub piece_size: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Piece {
    /// The symbols that the piece takes from its slice.
    pub selection: Selection,
    /// The symbol of the piece's first function and the number of its other functions, which together name the piece in
    /// messages. The piece of variables has no title.
    pub title: Option<(String, usize)>,
    /// An estimate of the cost of compiling the piece, in instructions.
    pub weight: u64,
    /// The indices of the earlier pieces that must be compiled before this one, since this one needs the register masks
    /// or resource usage of their functions. All other pieces are compiled in parallel with it.
    pub dependencies: BTreeSet<usize>,
    /// The functions of earlier pieces that this one calls.
    pub callees: BTreeSet<String>,
    /// The functions of this piece that later pieces call. These are not kernels.
    pub entries: BTreeSet<String>,
    /// Which functions of other pieces count towards the resource usage of this piece.
    pub reach: Reach,
    /// If the slice's functions are skeletons, the real bodies that the piece takes from each shard.
    pub bodies: BTreeMap<usize, Selection>,
    /// The piece is all of a slice that cannot be cut, and is compiled as such a slice is.
    pub is_whole_slice: bool,
}

/// The functions of other pieces whose resource usage the backend needs, to give a piece's kernels their registers and
/// stack.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    /// Only the functions that the piece calls directly. Either the piece has no kernel, or the target lets no call
    /// cross pieces.
    #[default]
    DirectCallees,
    /// All the functions that the piece's kernels reach through direct calls.
    TransitiveCallees,
    /// All functions of the slice. A kernel reaches recursion or an indirect call. For those, LLVM assumes the highest
    /// resource usage of any function in the module.
    AllFunctions,
}

/// Plans the pieces of the slice `module`, and makes global the local symbols that the pieces share. `kernels` are the
/// names of the slice's kernels.
///
/// Returns `None` if `module` is too small, or is not known to be safe to cut. The backend's module passes may have
/// changed `module` even then.
pub fn cut(
    module: &mut Module,
    family: &Family,
    cutting: &Cutting,
    kernels: &[String],
    machine: &Machine,
) -> llvm::Result<Option<Vec<Piece>>> {
    // A family that has no rules for pieces is never cut.
    let Some(rules) = family.pieces else { return Ok(None) };
    let Some(piece_size) = cutting.piece_size.or_else(|| groups::choose_piece_size(module, rules.usual_size())) else {
        return Ok(None);
    };

    // `lower` runs the backend's module passes, and gives `false` if the passes that remain are not safe on pieces.
    if !rules.lower(machine, module)? {
        return Ok(None);
    }
    Ok(cut_lowered(module, family, cutting, kernels, piece_size))
}

/// Plans the pieces of a slice whose functions are all skeletons, and says where each piece finds its real bodies. A
/// slice that cannot be cut becomes one piece.
pub fn cut_skeletons(
    module: &mut Module,
    family: &Family,
    cutting: &Cutting,
    kernels: &[String],
    machine: &Machine,
) -> llvm::Result<Vec<Piece>> {
    let rules = family.pieces.expect("only a family with pieces has shards");
    let is_lowered = rules.lower(machine, module)?;
    assert!(is_lowered, "the same passes have been run on each shard");
    // A function's body is found by its name.
    module.edit_symbols(|symbol, _| {
        if symbol.get().is_function() && symbol.get().name().is_empty() {
            symbol.set_name("unnamed");
        }
    });

    let piece_size = cutting.piece_size.or_else(|| groups::choose_piece_size(module, rules.usual_size()));
    let pieces = piece_size.and_then(|piece_size| cut_lowered(module, family, cutting, kernels, piece_size));
    let mut pieces = pieces.unwrap_or_else(|| vec![whole_slice(module)]);

    let symbols = module.symbols();
    let debug_info = if module.debug_detail() == DebugDetail::Full { DebugInfo::Own } else { DebugInfo::All };
    for piece in &mut pieces {
        for function in piece.selection.defined.iter().map(|&index| symbols[index as usize]) {
            let Some(location) = function.body_location() else { continue };
            let bodies = piece.bodies.entry(location.shard).or_default();
            bodies.defined.insert(location.symbol);
            bodies.promoted.insert(location.symbol, llvm::body_name(&function.name()));
            bodies.debug_info = debug_info.clone();
        }
    }
    module.drop_body_locations();
    Ok(pieces)
}

/// Returns the piece that has all of `module`.
fn whole_slice(module: &Module) -> Piece {
    let mut piece = Piece { is_whole_slice: true, ..Piece::default() };
    for (symbol, index) in module.symbols().into_iter().zip(0..) {
        if !symbol.is_declaration() {
            piece.selection.defined.insert(index);
            piece.weight += symbol.real_instruction_count();
        }
    }
    piece
}

/// Does the work of [`cut`] that follows the backend's module passes.
fn cut_lowered(
    module: &mut Module,
    family: &Family,
    cutting: &Cutting,
    kernels: &[String],
    piece_size: u64,
) -> Option<Vec<Piece>> {
    let rules = family.pieces?;
    if !rules.can_cut(module) {
        return None;
    }

    // There is no graph if some symbol is not known to behave the same with its users in other objects.
    let graph = SymbolGraph::build(module, rules, kernels)?;
    let groups = groups::group_functions(&graph, rules, piece_size);
    if !is_worth_cutting(&groups, piece_size, cutting) {
        return None;
    }

    let mut layout = PieceLayout::new(&graph, groups);
    // This fills in each piece's selection, and returns the symbols that more than one piece uses.
    let shared = layout.select_symbols();
    // A piece may see the initializer of another piece's constant, as `available_externally`. Some backends would emit
    // that as a second definition.
    if layout.imports_values() && !rules.can_import_values() {
        return None;
    }

    let names = promote_local_symbols(module, family, &cutting.tag, &graph, &shared);
    layout.record_calls_between_pieces(&names);

    let mut pieces = layout.into_pieces();
    if module.debug_detail() == DebugDetail::Full {
        // The last piece describes the types that are common to all. It is the piece of variables, if there is one.
        let (last, others) = pieces.split_last_mut().expect("there are several pieces");
        part::divide_debug_info(&mut last.selection, others.iter_mut().map(|piece| &mut piece.selection));
    }
    Some(pieces)
}

/// Returns whether there are at least two `groups`, which together weigh more than `piece_size`. Unless the user chose
/// the size of pieces, the answer is also no if one group has over three quarters of the total weight.
fn is_worth_cutting(groups: &[Group], piece_size: u64, cutting: &Cutting) -> bool {
    let total_weight: u64 = groups.iter().map(|group| group.weight).sum();
    if groups.len() < 2 || total_weight <= piece_size {
        return false;
    }

    let is_mostly_one_piece = groups.iter().any(|group| group.weight > total_weight * 3 / 4);
    !is_mostly_one_piece || cutting.piece_size.is_some()
}

/// Turns the local symbols among `shared`, and unnamed local functions, into hidden global ones with `tag` in their
/// names. Returns the name that each symbol of `module` then has.
fn promote_local_symbols(
    module: &mut Module,
    family: &Family,
    tag: &str,
    graph: &SymbolGraph,
    shared: &BTreeSet<NodeIndex>,
) -> IndexVec<NodeIndex, String> {
    let mut final_names = IndexVec::new();
    let mut unnamed_count = 0;
    module.edit_symbols(|symbol, index| {
        let index = NodeIndex::from_raw(index);
        let node = &graph.nodes[index];
        let name = symbol.get().name();

        // The resource usage of a kernel's callees is looked up by their names, so each function needs one.
        let needs_name = name.is_empty() && node.kind == NodeKind::Function;
        if node.is_local && (needs_name || shared.contains(&index)) {
            let base_name = if name.is_empty() {
                unnamed_count += 1;
                substitute_name(&name, unnamed_count)
            } else if is_usable_as_global_name(&name, family) {
                name
            } else {
                substitute_name(&name, 0)
            };
            // `with_origin` adds the tag as a suffix, or as an ABI tag to a C++ name.
            symbol.set_name(&llvm::with_origin(&base_name, tag));
            symbol.set_linkage(Linkage::External);
            symbol.set_visibility(Visibility::Hidden);
        }
        final_names.push(symbol.get().name());
    });
    final_names
}

fn is_usable_as_global_name(name: &str, family: &Family) -> bool {
    // LLVM would take a name with this prefix for one of its own.
    family.slicing.is_valid_global_name(name) && !name.starts_with("llvm.")
}

/// Returns a valid global name to use instead of `name`. One hash of `name` and `serial_number` together keeps the
/// new name unique. `serial_number` tells unnamed symbols apart, and is 0 for a symbol that has a name.
fn substitute_name(name: &str, serial_number: usize) -> String {
    let suffix = names::origin_suffix(&format!("{name}\0{serial_number}"));
    llvm::with_origin(&names::sanitize(name), &suffix)
}
