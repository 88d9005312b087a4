//! Names the symbols that one slice owns and others use.
//!
//! The device linker joins them by name. A static has no name that the linker sees, and two files may each have one of
//! the same. Other names are fine in bitcode, and cannot be written in the target's assembly.

use super::graph::{Graph, Node};
use crate::symbols::{Binding, is_made_up};
use crate::{llvm, names};
use std::collections::HashSet;

pub struct Shared<'a> {
    graph: &'a Graph<'a>,
    nodes: HashSet<Node>,
}

impl<'a> Shared<'a> {
    /// `guests` are all that some slice reaches beyond its own heads.
    pub fn among(graph: &'a Graph<'a>, guests: impl Iterator<Item = Node>) -> Self {
        let of_other_kernels = graph.nodes().filter(|&node| graph.facts[node].used_elsewhere);
        Self { graph, nodes: guests.chain(of_other_kernels).filter(|&node| graph.facts[node].owned).collect() }
    }

    pub fn contains(&self, node: Node) -> bool {
        self.nodes.contains(&node)
    }

    /// The name by which slices share `node`, if its own will not do.
    pub fn new_name(&self, node: Node) -> Option<String> {
        if !self.contains(node) {
            return None;
        }
        let (graph, symbol) = (self.graph, self.graph.symbol(node));
        let may_be_renamed = !graph.facts[node].exported;
        let is_unspellable = !graph.program.target.family().slicing.is_valid_global_name(&symbol.name);
        (symbol.binding == Binding::Local || is_unspellable && may_be_renamed).then(|| self.unique_name(node))
    }

    /// A global name for a symbol that several slices share.
    fn unique_name(&self, node: Node) -> String {
        let symbol = self.graph.symbol(node);
        // Names such as `.str.7` count through the whole file.
        let is_nameless_data = symbol.unnamed_address && (symbol.name.starts_with('.') || is_made_up(&symbol.name));
        let own = if is_nameless_data {
            "data".to_owned()
        } else if names::is_mangled(&symbol.name)
            && self.graph.program.target.family().slicing.is_valid_global_name(&symbol.name)
        {
            symbol.name.clone()
        } else {
            names::plainly(&symbol.name)
        };
        llvm::with_origin(&own, &names::origin_suffix(&self.origin(node)))
    }

    /// Differs for each symbol of the program.
    pub fn origin(&self, node: Node) -> String {
        let (graph, id) = (self.graph, self.graph.id(node));
        let (name, source) = (&graph.symbol(node).name, &graph.unit(node).summary.source);
        // One source may be compiled twice, and a symbol may have no name.
        let twin_units = graph.program.units[..id.unit].iter().filter(|unit| unit.summary.source == *source).count();
        let twin_symbols = if name.is_empty() { id.symbol } else { 0 };
        format!("{source}\0{twin_units}\0{name}\0{twin_symbols}")
    }
}
