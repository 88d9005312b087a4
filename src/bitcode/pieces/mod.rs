//! Cuts a large optimized slice into pieces, whose code is generated in parallel and cached apart.
//!
//! The optimizer has seen the whole slice, so each function already says all that its callers and the backend may
//! assume. What is left is to give each definition one piece, and a global name if another piece uses it. Nothing is
//! copied, so no address changes its meaning.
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
    /// The functions that must be compiled before it, each after the place of its piece.
    pub awaited: BTreeSet<(usize, String)>,
    /// Its own functions that later pieces wait for.
    pub entries: BTreeSet<String>,
    /// What the launch bounds of its callers leave to its functions.
    pub register_limit: Option<u32>,
}

/// `None`, with `module` as it was, if that is too small or cannot be cut safely.
pub fn cut(
    module: &mut Module,
    family: &dyn Family,
    cutting: &Cutting,
    kernels: &[String],
    machine: &Machine,
) -> Option<Vec<Piece>> {
    let rules = family.piece_rules()?;
    let functions = module.symbols().into_iter().filter(|value| value.is_function() && !value.is_declaration());
    let sizes = functions.map(|function: Value| function.instructions().len() as u64);
    let piece_size = cutting
        .piece_size
        .or_else(|| code::piece_size(sizes, rules.usual_size()))
        .filter(|_| rules.allow(machine, module))?;
    let outline = Outline::of(module, rules, kernels)?;
    let groups = Some(code::divide(&outline, piece_size)).filter(|groups| groups.len() > 1)?;

    let mut layout = Layout::with_code(&outline, groups);
    layout.place_variables();
    let shared = layout.select();
    let names = share(module, family, &cutting.tag, &outline, &shared);
    if rules.callers_wait_for_callees() {
        layout.note_awaited(&names);
    }
    layout.pieces.pop_if(|data| data.selection == Selection::default());
    if module.debug_detail() == DebugDetail::Full {
        let (last, others) = layout.pieces.split_last_mut().expect("there are several pieces");
        part::divide_debug_info(&mut last.selection, others.iter_mut().map(|piece| &mut piece.selection));
    }
    Some(layout.pieces)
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
        for code::Group { functions, weight, register_limit } in groups.into_iter().chain([code::Group::default()]) {
            let title =
                functions.split_first().map(|(&first, more)| (outline.references.names[first].clone(), more.len()));
            homes.extend(functions.into_iter().map(|function| (function, pieces.len())));
            pieces.push(Piece { title, weight, register_limit, ..Piece::default() });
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
            shared.extend(outline.references.uses[symbol].iter().filter(is_elsewhere));
        }
        shared
    }

    fn note_awaited(&mut self, names: &[String]) {
        for caller in self.outline.symbols_of(Sort::Function).chain(self.outline.symbols_of(Sort::Kernel)) {
            let home = self.homes[&caller];
            let callees = self.outline.used_by(caller, Sort::Function).map(|callee| (self.homes[&callee], callee));
            for (piece, callee) in callees.filter(|&(piece, _)| piece < home) {
                self.pieces[home].awaited.insert((piece, names[callee].clone()));
                self.pieces[piece].entries.insert(names[callee].clone());
            }
        }
    }
}

/// Makes the local symbols among `shared` global. Returns the name that each symbol then has.
fn share(
    module: &mut Module,
    family: &dyn Family,
    tag: &str,
    outline: &Outline,
    shared: &BTreeSet<usize>,
) -> Vec<String> {
    let (mut names, mut nameless) = (Vec::new(), 0);
    module.edit_symbols(|symbol, number| {
        let (entry, name) = (&outline.entries[number as usize], symbol.get().name());
        // The needs of functions are added up by name.
        let needs_name = name.is_empty() && entry.sort == Sort::Function;
        if entry.is_local && (needs_name || shared.contains(&(number as usize))) {
            nameless += usize::from(name.is_empty());
            // LLVM would take such a name for one of its own.
            let own = if family.can_spell(&name) && !name.starts_with("llvm.") && !name.is_empty() {
                name
            } else {
                let origin = format!("{name}\0{}", if name.is_empty() { nameless } else { 0 });
                llvm::with_origin(&names::plainly(&name), &names::origin_suffix(&origin))
            };
            symbol.set_name(&llvm::with_origin(&own, tag));
            symbol.set_linkage(Linkage::External);
            symbol.set_visibility(Visibility::Hidden);
        }
        names.push(symbol.get().name());
    });
    names
}
