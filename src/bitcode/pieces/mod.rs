//! Cuts a large optimized slice into pieces, whose code is generated in parallel and cached apart.
//!
//! For each kernel, the pieces must give what the uncut slice gives. So the family first runs what its backend does to a
//! whole module, and says whether the rest is known to be safe. Then each definition gets one piece, and a global name if
//! another piece uses it. Nothing is copied, so no address changes its meaning.
//!
//! The pieces of functions come first, callees before their callers. Then come those of kernels, and last one piece
//! with the variables that several others use. Each is taken from the slice's bitcode as a part is from an input.

mod code;
mod outline;

use super::part::{self, Selection};
use crate::llvm::{self, Linkage, Machine, Module, Value, Visibility};
use crate::names;
use crate::symbols::DebugDetail;
use crate::target::Family;
use outline::{Outline, Sort};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How to cut one slice.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cutting {
    /// Ends the names that its pieces share. It differs for each slice, since slices may have local symbols of one name.
    pub tag: String,
    /// In place of the usual limit on the instructions of a piece.
    pub piece_size: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Piece {
    pub selection: Selection,
    /// The symbol of its first function, and how many more it has. `None` for the piece of variables.
    pub title: Option<(String, usize)>,
    /// A guess at its cost, in instructions.
    pub weight: u64,
    /// The earlier pieces that must be compiled before it.
    pub awaited: BTreeSet<usize>,
    /// The functions of those pieces that it calls.
    pub callees: BTreeSet<String>,
    /// Its own functions that later pieces call.
    pub entries: BTreeSet<String>,
    pub reach: Reach,
}

/// Which functions of other pieces the backend needs to know, to give a piece's kernels their registers and stack.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    /// The piece has no kernel.
    #[default]
    DirectCallees,
    /// All the functions that its kernels reach through direct calls.
    TransitiveCallees,
    /// A kernel reaches a cycle or a call through a pointer, for which LLVM takes the most that any function uses.
    AllFunctions,
}

/// `None` if `module` is too small or is not known to be safe to cut. It may then still have been lowered.
pub fn cut(
    module: &mut Module,
    family: &Family,
    cutting: &Cutting,
    kernels: &[String],
    machine: &Machine,
) -> llvm::Result<Option<Vec<Piece>>> {
    let Some(rules) = family.pieces else { return Ok(None) };
    let functions = module.symbols().into_iter().filter(|value| value.is_function() && !value.is_declaration());
    let sizes = functions.map(|function: Value| function.instructions().len() as u64);
    let Some(piece_size) = cutting.piece_size.or_else(|| code::piece_size(sizes, rules.usual_size())) else {
        return Ok(None);
    };
    if !rules.lower(machine, module)? || !rules.can_cut(module) {
        return Ok(None);
    }
    let Some(outline) = Outline::of(module, rules, kernels) else { return Ok(None) };
    let groups = code::divide(&outline, rules, piece_size);
    let total_weight: u64 = groups.iter().map(|group| group.weight).sum();
    let is_mostly_one_piece = groups.iter().any(|group| group.weight > total_weight * 3 / 4);
    if groups.len() < 2 || total_weight <= piece_size || is_mostly_one_piece && cutting.piece_size.is_none() {
        return Ok(None);
    }

    let mut layout = Layout::with_code(&outline, groups);
    layout.place_variables();
    let shared = layout.select();
    let imports_values = layout.pieces.iter().any(|piece| !piece.selection.imported_with_value.is_empty());
    if imports_values && !rules.can_import_values() {
        return Ok(None);
    }
    let names = share(module, family, &cutting.tag, &outline, &shared);
    layout.note_crossing_calls(&names);
    layout.pieces.pop_if(|data| data.selection == Selection::default());
    if module.debug_detail() == DebugDetail::Full {
        let (last, others) = layout.pieces.split_last_mut().expect("there are several pieces");
        part::divide_debug_info(&mut last.selection, others.iter_mut().map(|piece| &mut piece.selection));
    }
    Ok(Some(layout.pieces))
}

struct Layout<'o> {
    outline: &'o Outline,
    /// The last is for data.
    pieces: Vec<Piece>,
    /// The piece that defines each function and variable.
    homes: BTreeMap<usize, usize>,
}

impl<'o> Layout<'o> {
    fn with_code(outline: &'o Outline, groups: Vec<code::Group>) -> Self {
        let (mut pieces, mut homes) = (Vec::new(), BTreeMap::new());
        for code::Group { functions, weight, reach } in groups.into_iter().chain([code::Group::default()]) {
            let title =
                functions.split_first().map(|(&first, more)| (outline.references.names[first].clone(), more.len()));
            homes.extend(functions.into_iter().map(|function| (function, pieces.len())));
            pieces.push(Piece { title, weight, reach, ..Piece::default() });
        }
        Self { outline, pieces, homes }
    }

    fn data_piece(&self) -> usize {
        self.pieces.len() - 1
    }

    /// A variable goes to the one piece whose code uses it, where the backend sees its value. Variables that refer to
    /// one another stay together, since one may hold its distance from another.
    fn place_variables(&mut self) {
        let (outline, data_piece) = (self.outline, self.data_piece());
        let mut homes = BTreeMap::new();
        for (&function, &piece) in &self.homes {
            for variable in outline.used_by(function, Sort::Variable) {
                let home = homes.entry(variable).or_insert(piece);
                *home = if *home == piece { piece } else { data_piece };
            }
        }
        for variable in outline.symbols_of(Sort::Variable) {
            homes.entry(variable).or_insert(data_piece);
            for pointee in outline.used_by(variable, Sort::Variable) {
                homes.extend([(variable, data_piece), (pointee, data_piece)]);
            }
        }
        self.homes.extend(homes);
    }

    /// Says what each piece takes. Returns the definitions that some other piece than their own uses.
    fn select(&mut self) -> BTreeSet<usize> {
        let (outline, data_piece) = (self.outline, self.data_piece());
        let mut shared = outline.initializers.clone();
        self.pieces[data_piece].selection.initializers = shared.iter().map(|&function| function as u32).collect();
        for (&symbol, &home) in &self.homes {
            let selection = &mut self.pieces[home].selection;
            let copies = outline.used_by(symbol, Sort::Address);
            selection.defined.extend(copies.chain([symbol]).map(|taken| taken as u32));
            selection.retained.extend(outline.retained.contains(&symbol).then_some(symbol as u32));
            let is_elsewhere = |used: &&usize| self.homes.get(used).is_some_and(|&other| other != home);
            for &used in outline.references.uses[symbol].iter().filter(is_elsewhere) {
                shared.insert(used);
                if outline.entries[used].is_copied_constant {
                    selection.imported_with_value.insert(used as u32);
                }
            }
        }
        shared
    }

    fn note_crossing_calls(&mut self, names: &[String]) {
        for (&caller, &home) in &self.homes {
            for &callee in &self.outline.entries[caller].callees {
                let earlier = self.homes[&callee];
                if earlier != home {
                    self.pieces[home].awaited.insert(earlier);
                    self.pieces[home].callees.insert(names[callee].clone());
                    self.pieces[earlier].entries.insert(names[callee].clone());
                }
            }
        }
        let of_functions: BTreeSet<usize> =
            self.outline.symbols_of(Sort::Function).map(|function| self.homes[&function]).collect();
        for piece in &mut self.pieces {
            if piece.reach == Reach::AllFunctions {
                piece.awaited.clone_from(&of_functions);
            }
        }
    }
}

/// Makes the local symbols among `shared` global. Returns the name that each symbol then has.
fn share(module: &mut Module, family: &Family, tag: &str, outline: &Outline, shared: &BTreeSet<usize>) -> Vec<String> {
    let (mut names, mut nameless) = (Vec::new(), 0);
    module.edit_symbols(|symbol, number| {
        let (entry, name) = (&outline.entries[number as usize], symbol.get().name());
        // The needs of functions are added up by name.
        let needs_name = name.is_empty() && entry.sort == Sort::Function;
        if entry.is_local && (needs_name || shared.contains(&(number as usize))) {
            nameless += usize::from(name.is_empty());
            // LLVM would take such a name for one of its own.
            let own = if family.slicing.is_valid_global_name(&name) && !name.starts_with("llvm.") && !name.is_empty() {
                name
            } else {
                let origin = format!("{name}\0{}", if name.is_empty() { nameless } else { 0 });
                llvm::with_origin(&names::sanitize(&name), &names::origin_suffix(&origin))
            };
            symbol.set_name(&llvm::with_origin(&own, tag));
            symbol.set_linkage(Linkage::External);
            symbol.set_visibility(Visibility::Hidden);
        }
        names.push(symbol.get().name());
    });
    names
}
