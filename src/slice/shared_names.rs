//! Names the symbols that one slice (separately compiled module) defines and other slices import. These are
//! *non-copyable* symbols, which must exist once in the image.
//!
//! The device linker connects the slices by symbol name. A local symbol has no name that the linker sees, and two files
//! may each have a local of the same name, so a shared local symbol is promoted to a unique global name, as in ThinLTO.
//! A global symbol is renamed too if its name is valid in bitcode but cannot be written in the target's assembly.

use super::Analysis;
use super::contents::SliceContents;
use super::graph::{Graph, Node};
use crate::symbols::{Binding, Symbol, is_anonymous_global_name};
use crate::{llvm, names};
use std::collections::HashSet;

pub struct SharedNames<'a> {
    analysis: &'a Analysis<'a>,
    shared: HashSet<Node>,
}

impl<'a> SharedNames<'a> {
    /// Finds the non-copyable symbols that one of the `slices` imports, or that a kernel which `--offlink-kernel`
    /// leaves out would import. Counting the latter keeps the chosen kernels compiling as they would in the whole
    /// program.
    pub fn new(analysis: &'a Analysis<'a>, slices: &[SliceContents]) -> Self {
        let dependencies = slices.iter().flat_map(SliceContents::dependencies).copied();
        let used = dependencies.chain(analysis.kept.used_by_omitted_code.iter());
        Self { analysis, shared: used.filter(|&node| analysis.copyability.is_non_copyable(node)).collect() }
    }

    /// Returns whether `node` is used outside its defining slice, and so cannot be internalized.
    pub fn is_shared(&self, node: Node) -> bool {
        self.shared.contains(&node)
    }

    /// Returns the name by which slices share `node`, or `None` if the symbol keeps the name that it has.
    pub fn new_name(&self, node: Node) -> Option<String> {
        if !self.is_shared(node) {
            return None;
        }
        let Analysis { graph, external, .. } = self.analysis;
        let symbol = graph.symbol(node);
        let may_keep_name = external.exported.contains(node) || can_spell(graph, &symbol.name);
        if symbol.binding != Binding::Local && may_keep_name {
            return None;
        }
        Some(unique_name(graph, node))
    }
}

/// Returns whether `symbol` is data with a name such as `.str.7`. Such names are numbered through the whole file, so an
/// edit elsewhere changes them.
pub fn is_anonymous(symbol: &Symbol) -> bool {
    symbol.unnamed_address && (symbol.name.starts_with('.') || is_anonymous_global_name(&symbol.name))
}

/// Returns a global name for `node` that no other symbol has, and that the target's assembly can spell.
pub fn unique_name(graph: &Graph, node: Node) -> String {
    let symbol = graph.symbol(node);
    let stem = if is_anonymous(symbol) {
        "data".to_owned()
    } else if names::is_mangled(&symbol.name) && can_spell(graph, &symbol.name) {
        symbol.name.clone()
    } else {
        names::sanitize(&symbol.name)
    };
    llvm::with_origin(&stem, &names::origin_suffix(&origin(graph, node)))
}

/// Returns whether the target's assembly allows `name` for a global symbol. PTX, for example, allows no dot.
fn can_spell(graph: &Graph, name: &str) -> bool {
    graph.program.target.family().slicing.is_valid_global_name(name)
}

/// Returns a string that identifies `node` by its source file and its name. The string differs for each symbol of the
/// program.
pub fn origin(graph: &Graph, node: Node) -> String {
    let id = graph.id(node);
    let name = &graph.symbol(node).name;
    let source = &graph.unit(node).summary.source;

    // The source and the name are not always enough. One source may be compiled into two inputs, which their order
    // tells apart. A symbol may have no name, and then its index stands in.
    let earlier_units = graph.program.units[..id.unit].iter();
    let earlier_compilations = earlier_units.filter(|unit| unit.summary.source == *source).count();
    let index_if_unnamed = if name.is_empty() { id.symbol.index() } else { 0 };
    format!("{source}\0{earlier_compilations}\0{name}\0{index_if_unnamed}")
}
