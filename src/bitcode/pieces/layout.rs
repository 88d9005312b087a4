//! Assigns each definition of an optimized module to one piece, and records what the pieces need from each other.
//!
//! A *piece* is a share of the module whose code is generated separately. There is a piece for each group of functions,
//! and last a *data piece*, for the variables that do not belong to the code of a single piece.

use super::graph::{NodeIndex, NodeKind, SymbolGraph};
use super::groups::Group;
use super::{Piece, Reach};
use crate::bitcode::part::Selection;
use index_vec::IndexVec;
use std::collections::{BTreeMap, BTreeSet};

index_vec::define_index_type! {
    /// The position of a piece among those of its module.
    struct PieceIndex = u32;
}

pub struct PieceLayout<'g> {
    graph: &'g SymbolGraph,
    pieces: IndexVec<PieceIndex, Piece>,
    data_piece: PieceIndex,
    /// The piece that defines each function, kernel and [`NodeKind::Variable`].
    defining_pieces: BTreeMap<NodeIndex, PieceIndex>,
}

impl<'g> PieceLayout<'g> {
    /// Makes a piece of each of `groups`, and places the variables.
    pub fn new(graph: &'g SymbolGraph, groups: Vec<Group>) -> Self {
        let mut pieces: IndexVec<PieceIndex, Piece> = IndexVec::new();
        let mut defining_pieces = BTreeMap::new();
        for Group { functions, weight, reach } in groups {
            // The title is the first function's name, and the number of other functions.
            let title = Some((graph.name(functions[0]).to_owned(), functions.len() - 1));
            let piece = pieces.push(Piece { title, weight, reach, ..Piece::default() });
            for function in functions {
                defining_pieces.insert(function, piece);
            }
        }

        let data_piece = pieces.push(Piece::default());
        let pieces_of_variables = place_variables(graph, &defining_pieces, data_piece);
        defining_pieces.extend(pieces_of_variables);
        Self { graph, pieces, data_piece, defining_pieces }
    }

    /// Records in each piece which symbols it takes from the module. Returns the definitions that are used outside the
    /// piece that defines them.
    pub fn select_symbols(&mut self) -> BTreeSet<NodeIndex> {
        let graph = self.graph;

        // The data piece has the lists of constructors and destructors, and so uses those functions.
        let mut shared = graph.initializers.clone();
        self.pieces[self.data_piece].selection.initializers = shared.iter().map(|function| function.raw()).collect();

        for (&node, &piece) in &self.defining_pieces {
            let selection = &mut self.pieces[piece].selection;
            selection.defined.insert(node.raw());
            for variable in graph.used_nodes_of_kind(node, NodeKind::AddressOnlyVariable) {
                selection.defined.insert(variable.raw());
            }
            if graph.retained.contains(&node) {
                selection.retained.insert(node.raw());
            }

            for used in graph.used_nodes(node) {
                let is_in_other_piece = self.defining_pieces.get(&used).is_some_and(|&other| other != piece);
                if is_in_other_piece {
                    shared.insert(used);
                    if graph.nodes[used].is_copied_constant {
                        selection.imported_with_value.insert(used.raw());
                    }
                }
            }
        }
        shared
    }

    /// Returns whether some piece must see the value of a constant that another piece defines.
    pub fn imports_values(&self) -> bool {
        self.pieces.iter().any(|piece| !piece.selection.imported_with_value.is_empty())
    }

    /// Records the direct calls from one piece to another, and the pieces that each piece must wait for: the backend
    /// needs a callee's register and stack usage to compile its caller. `names` has the final name of each symbol.
    pub fn record_calls_between_pieces(&mut self, names: &IndexVec<NodeIndex, String>) {
        for (&caller, &caller_piece) in &self.defining_pieces {
            for &callee in &self.graph.nodes[caller].callees {
                let callee_piece = self.defining_pieces[&callee];
                if callee_piece != caller_piece {
                    self.pieces[caller_piece].dependencies.insert(callee_piece.index());
                    self.pieces[caller_piece].callees.insert(names[callee].clone());
                    self.pieces[callee_piece].entries.insert(names[callee].clone());
                }
            }
        }

        let functions = self.graph.nodes_of_kind(NodeKind::Function);
        let pieces_with_functions: BTreeSet<usize> =
            functions.map(|function| self.defining_pieces[&function].index()).collect();
        for piece in &mut self.pieces {
            if piece.reach == Reach::AllFunctions {
                piece.dependencies.clone_from(&pieces_with_functions);
            }
        }
    }

    /// Returns the pieces, without the data piece if that is empty.
    pub fn into_pieces(mut self) -> Vec<Piece> {
        if self.pieces[self.data_piece].selection == Selection::default() {
            // The data piece is the last.
            self.pieces.pop();
        }
        self.pieces.raw
    }
}

/// Returns the piece that defines each variable.
///
/// A variable goes to the one piece whose code uses it, where the backend sees the variable's value. If no piece or
/// several pieces use the variable, it goes to the data piece. A variable that refers to another variable goes there
/// too, together with that other variable: the initializer may hold the difference of their addresses, which only works
/// within one object.
fn place_variables(
    graph: &SymbolGraph,
    pieces_of_functions: &BTreeMap<NodeIndex, PieceIndex>,
    data_piece: PieceIndex,
) -> BTreeMap<NodeIndex, PieceIndex> {
    let mut pieces_of_variables = BTreeMap::new();
    for (&function, &piece) in pieces_of_functions {
        for variable in graph.used_nodes_of_kind(function, NodeKind::Variable) {
            let chosen = pieces_of_variables.entry(variable).or_insert(piece);
            if *chosen != piece {
                *chosen = data_piece;
            }
        }
    }

    for variable in graph.nodes_of_kind(NodeKind::Variable) {
        pieces_of_variables.entry(variable).or_insert(data_piece);
        for pointee in graph.used_nodes_of_kind(variable, NodeKind::Variable) {
            pieces_of_variables.insert(variable, data_piece);
            pieces_of_variables.insert(pointee, data_piece);
        }
    }
    pieces_of_variables
}
