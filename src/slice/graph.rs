//! The symbols of a whole program as one graph, with what may be done to each.
//!
//! Each input has its own entry for a global name, whether it defines that or only declares it. All of those are nodes.
//! The *meaning* of a node is the one whose definition prevails, and references lead there.

use super::ties::AnchorReason;
use crate::model;
use crate::resolve::{Program, SymbolId, Unit};
use crate::symbols::{Binding, Kind, Symbol};
use std::collections::HashSet;

/// A symbol of one unit, numbered through the whole program.
pub type Node = usize;

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// Stays though nothing refers to it.
    pub root: bool,
    /// Keeps its name in the image.
    pub exported: bool,
    /// A runtime must be able to find it by that name.
    pub looked_up: bool,
    /// Some input's copy of this variable says that the host may set it.
    pub settable: bool,
    pub retained: bool,
    pub initializer: bool,
    pub live: bool,
    /// Something may see its address, or write to it.
    pub observed: bool,
    /// An alias names this very body.
    pub aliased: bool,
    /// Has one definition in the image. All else is copied into each slice that reaches it.
    pub owned: bool,
    pub tie: Option<AnchorReason>,
    /// Kernels that were left out of this link use it.
    pub used_elsewhere: bool,
}

pub struct Graph<'p> {
    pub program: &'p Program,
    pub facts: Vec<Facts>,
    /// Undefined symbols may yet be defined by something that we cannot read.
    pub open: bool,
    ids: Vec<SymbolId>,
    first_node: Vec<Node>,
    /// What each symbol's name means: the prevailing definition, or the symbol itself.
    meaning: Vec<Node>,
    openmp_entry: Option<Node>,
    /// The unit that is OpenMP's device runtime.
    openmp_runtime: Option<usize>,
}

impl<'p> Graph<'p> {
    /// Only who refers to whom. Until facts are added nothing is owned, so every walk goes to the end.
    pub fn new(program: &'p Program) -> Self {
        let mut first_node = Vec::new();
        let mut ids = Vec::new();
        for (unit, owner) in program.units.iter().enumerate() {
            first_node.push(ids.len());
            ids.extend((0..owner.summary.symbols.len()).map(|symbol| SymbolId { unit, symbol }));
        }
        let mut graph = Self {
            program,
            facts: vec![Facts::default(); ids.len()],
            open: false,
            ids,
            first_node,
            meaning: Vec::new(),
            openmp_entry: None,
            openmp_runtime: None,
        };
        let meaning = |node| {
            Some(graph.symbol(node))
                .filter(|symbol| symbol.binding != Binding::Local)
                .and_then(|symbol| graph.named(&symbol.name))
        };
        graph.meaning = graph.nodes().map(|node| meaning(node).unwrap_or(node)).collect();
        graph.openmp_entry = graph.named(model::KERNEL_INIT_FUNCTION);
        let has_kernel = |unit: &Unit| unit.summary.symbols.iter().any(|symbol| symbol.kind == Kind::Kernel);
        graph.openmp_runtime =
            graph.openmp_entry.filter(|&entry| !has_kernel(graph.unit(entry))).map(|entry| graph.ids[entry].unit);
        graph
    }

    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.ids.len()
    }

    pub fn id(&self, node: Node) -> SymbolId {
        self.ids[node]
    }

    pub fn symbol(&self, node: Node) -> &'p Symbol {
        self.program.symbol(self.ids[node])
    }

    pub fn unit(&self, node: Node) -> &'p Unit {
        &self.program.units[self.ids[node].unit]
    }

    pub fn nodes_of(&self, unit: usize) -> std::ops::Range<Node> {
        self.first_node[unit]..self.first_node[unit] + self.program.units[unit].summary.symbols.len()
    }

    pub fn named(&self, name: &str) -> Option<Node> {
        self.program.definition(name).map(|id| self.first_node[id.unit] + id.symbol)
    }

    pub fn meaning(&self, node: Node) -> Node {
        self.meaning[node]
    }

    pub fn in_openmp_runtime(&self, node: Node) -> bool {
        self.openmp_runtime == Some(self.ids[node].unit)
    }

    pub fn is_kernel(&self, node: Node) -> bool {
        self.symbol(node).kind == Kind::Kernel
    }

    pub fn is_undefined(&self, node: Node) -> bool {
        matches!(self.symbol(node).binding, Binding::Undefined | Binding::WeakUndefined)
    }

    /// Whether `node` has a body that a slice can hold.
    pub fn is_bitcode_definition(&self, node: Node) -> bool {
        !self.is_undefined(node) && !self.unit(node).native
    }

    /// What `node` refers to, and whether it observes each.
    pub fn edges(&self, node: Node) -> impl Iterator<Item = (Node, bool)> {
        let (symbol, first) = (self.symbol(node), self.first_node[self.ids[node].unit]);
        // An alias is another name for the very body beside it, whether or not that body's own name prevails.
        let is_alias = symbol.is_alias();
        let stated = symbol.references.iter().map(move |reference| {
            let own = first + reference.symbol as usize;
            (if is_alias { own } else { self.meaning[own] }, reference.observes)
        });
        let implied = if self.openmp_entry == Some(node) { model::LIBCALLS } else { &[] };
        stated.chain(implied.iter().filter_map(|name| Some((self.named(name)?, false))))
    }

    /// For each node, whether any of `starts` leads to it.
    pub fn closure(&self, starts: impl IntoIterator<Item = Node>) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.ids.len()], Vec::from_iter(starts));
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                pending.extend(self.edges(node).map(|(target, _)| target));
            }
        }
        reached
    }

    /// Walks from `starts` through all that is copied. The result also holds the nodes at which the walk stops.
    pub fn reach(&self, starts: &[Node], substitute: impl Fn(Node) -> Node) -> Vec<Node> {
        let heads: HashSet<&Node> = starts.iter().collect();
        self.walk(starts, |node| {
            let goes_on = !self.facts[node].owned || heads.contains(&node);
            goes_on.then(|| self.edges(node)).into_iter().flatten().map(|(target, _)| substitute(target))
        })
    }

    /// `starts`, and then all that `successors` lead to, breadth first.
    pub fn walk<I: Iterator<Item = Node>>(&self, starts: &[Node], successors: impl Fn(Node) -> I) -> Vec<Node> {
        let mut seen: HashSet<Node> = starts.iter().copied().collect();
        let mut reached = starts.to_vec();
        let mut next = 0;
        while let Some(&node) = reached.get(next) {
            reached.extend(successors(node).filter(|&target| seen.insert(target)));
            next += 1;
        }
        reached
    }
}
