//! The reference graph of a whole program.
//!
//! Each unit (one input's device module) has its own symbol for a global name, whether the unit defines the name or
//! only declares it. Every such symbol is a node. An edge leads to the prevailing definition of the name that is used,
//! so the declarations and the definitions that did not prevail are normally unreachable.

use crate::model;
use crate::resolve::{Program, SymbolId, Unit, UnitIndex};
use crate::symbols::{Binding, Symbol, SymbolIndex, SymbolKind};
use index_vec::IndexVec;
use std::collections::HashSet;

index_vec::define_index_type! {
    /// A symbol of one unit. Nodes are numbered across the whole program, in link order.
    pub struct Node = u32;
}

/// A reference from one symbol to another.
#[derive(Clone, Copy)]
pub struct Edge {
    pub target: Node,
    /// The use lets the address of `target` escape: it is not, for example, a direct call or a plain load.
    pub escapes: bool,
}

pub struct Graph<'p> {
    pub program: &'p Program,
    /// The unit and the symbol of each node.
    ids: IndexVec<Node, SymbolId>,
    /// The node of each unit's first symbol. The nodes of the unit's other symbols follow in order.
    first_node: IndexVec<UnitIndex, Node>,
    prevailing: IndexVec<Node, Node>,
    /// The function of OpenMP's device runtime that every OpenMP kernel calls first.
    openmp_entry: Option<Node>,
    /// The unit that holds OpenMP's device runtime. It is `None` if that unit has a kernel too, since the runtime's
    /// code then cannot be told from the user's.
    openmp_runtime: Option<UnitIndex>,
}

impl<'p> Graph<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut ids = IndexVec::new();
        let mut first_node = IndexVec::new();
        for (index, unit) in program.units.iter_enumerated() {
            first_node.push(ids.next_idx());
            ids.extend(unit.summary.symbols.indices().map(|symbol| SymbolId { unit: index, symbol }));
        }
        let node_with_id = |id: SymbolId| -> Node { first_node[id.unit] + id.symbol.index() };

        let mut prevailing = IndexVec::with_capacity(ids.len());
        for &id in &ids {
            let symbol = program.symbol(id);
            let definition = match symbol.binding {
                Binding::Local => id,
                _ => program.prevailing_definition(&symbol.name).unwrap_or(id),
            };
            prevailing.push(node_with_id(definition));
        }

        let entry = program.prevailing_definition(model::KERNEL_INIT_FUNCTION);
        let openmp_entry = entry.map(node_with_id);
        let openmp_runtime = entry.map(|id| id.unit).filter(|&unit| !has_kernel(&program.units[unit]));
        Self { program, ids, first_node, prevailing, openmp_entry, openmp_runtime }
    }

    pub fn node_count(&self) -> usize {
        self.ids.len()
    }

    /// Returns all nodes, in link order.
    pub fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        (0..self.node_count()).map(Node::new)
    }

    pub fn nodes_in_unit(&self, unit: UnitIndex) -> impl Iterator<Item = Node> {
        self.program.units[unit].summary.symbols.indices().map(move |symbol| self.node(unit, symbol))
    }

    pub fn node(&self, unit: UnitIndex, symbol: SymbolIndex) -> Node {
        self.first_node[unit] + symbol.index()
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

    /// Returns the prevailing definition of the global `name`, if any unit defines it.
    pub fn lookup(&self, name: &str) -> Option<Node> {
        self.program.prevailing_definition(name).map(|id| self.node(id.unit, id.symbol))
    }

    /// Returns the prevailing definition of the name of `node`, or `node` itself if it is local or nothing defines it.
    pub fn prevailing(&self, node: Node) -> Node {
        self.prevailing[node]
    }

    pub fn is_in_openmp_runtime(&self, node: Node) -> bool {
        self.openmp_runtime == Some(self.ids[node].unit)
    }

    pub fn is_kernel(&self, node: Node) -> bool {
        self.symbol(node).kind == SymbolKind::Kernel
    }

    pub fn is_variable(&self, node: Node) -> bool {
        self.symbol(node).kind == SymbolKind::Variable
    }

    pub fn is_undefined(&self, node: Node) -> bool {
        matches!(self.symbol(node).binding, Binding::Undefined | Binding::WeakUndefined)
    }

    /// Returns whether `node` is defined in bitcode, rather than only declared or in a native object.
    pub fn is_bitcode_definition(&self, node: Node) -> bool {
        !self.is_undefined(node) && !self.unit(node).native
    }

    /// Returns whether `node` is a bitcode definition and no other unit's definition prevails over it.
    pub fn is_prevailing_bitcode_definition(&self, node: Node) -> bool {
        self.is_bitcode_definition(node) && self.prevailing(node) == node
    }

    /// Returns the references that `node` makes, and those that OpenMP's optimizer may add. The latter are attributed
    /// to the runtime function that every OpenMP kernel calls first, so that every such kernel reaches them.
    pub fn edges(&self, node: Node) -> impl Iterator<Item = Edge> {
        let symbol = self.symbol(node);
        let unit = self.ids[node].unit;
        let declared = symbol.references.iter().map(move |reference| {
            let in_unit = self.node(unit, reference.symbol);
            // An alias names the aliasee in its own module, even if another definition of that name prevails.
            let target = if symbol.is_alias() { in_unit } else { self.prevailing(in_unit) };
            Edge { target, escapes: reference.escapes }
        });

        let added_calls = if self.openmp_entry == Some(node) { model::LIBCALLS } else { &[] };
        let added = added_calls.iter().filter_map(|name| self.lookup(name));
        declared.chain(added.map(|target| Edge { target, escapes: false }))
    }

    /// Returns the targets of the edges of `node`. A target may occur more than once.
    pub fn successors(&self, node: Node) -> impl Iterator<Item = Node> {
        self.edges(node).map(|edge| edge.target)
    }

    /// Returns `starts` and all that they refer to, directly or not.
    pub fn reachable_from(&self, starts: impl IntoIterator<Item = Node>) -> NodeSet {
        let mut reached = NodeSet::new(self);
        let mut worklist = Vec::from_iter(starts);
        while let Some(node) = worklist.pop() {
            if reached.insert(node) {
                worklist.extend(self.successors(node));
            }
        }
        reached
    }
}

fn has_kernel(unit: &Unit) -> bool {
    unit.summary.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Kernel)
}

/// Returns `starts`, followed by all the nodes that `successors` leads to from them, in breadth-first order.
///
/// The time taken depends only on the number of nodes reached, so a caller may walk once for each slice (separately
/// compiled module).
pub fn breadth_first<I: IntoIterator<Item = Node>>(starts: &[Node], successors: impl Fn(Node) -> I) -> Vec<Node> {
    let mut seen: HashSet<Node> = starts.iter().copied().collect();
    let mut reached = starts.to_vec();
    let mut next = 0;
    while let Some(&node) = reached.get(next) {
        for target in successors(node) {
            if seen.insert(target) {
                reached.push(target);
            }
        }
        next += 1;
    }
    reached
}

/// A set of the nodes of one graph. It takes a byte for each node of the graph, however few it holds.
#[derive(Clone)]
pub struct NodeSet(IndexVec<Node, bool>);

impl NodeSet {
    /// Returns an empty set.
    pub fn new(graph: &Graph) -> Self {
        Self(index_vec::index_vec![false; graph.node_count()])
    }

    pub fn contains(&self, node: Node) -> bool {
        self.0[node]
    }

    /// Adds `node`, and returns whether it is new to the set.
    pub fn insert(&mut self, node: Node) -> bool {
        !std::mem::replace(&mut self.0[node], true)
    }

    /// Returns the members, in link order.
    pub fn iter(&self) -> impl Iterator<Item = Node> {
        self.0.indices().filter(|&node| self.0[node])
    }
}
