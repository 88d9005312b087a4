//! The symbols of a whole program as one graph, with what may be done to each.

use crate::inputs::Need;
use crate::options::{DeviceOptions, Emit};
use crate::resolve::{Program, SymbolId, Unit};
use crate::symbols::{Binding, Kind, Symbol};
use crate::target::{Family, nvptx};
use std::collections::{BTreeSet, HashSet};

/// A larger table would swell the image once for each slice, so it gets one owner.
const LARGEST_COPIED_VARIABLE: u64 = 4096;

/// Every OpenMP kernel calls this, and only the device runtime defines it.
const OPENMP_ENTRY: &str = "__kmpc_target_init";
/// OpenMP's optimizer adds calls to these, and gives up an optimization if they have no body.
const OPENMP_OPTIMIZER_CALLS: [&str; 7] = [
    "__kmpc_barrier_simple_generic",
    "__kmpc_barrier_simple_spmd",
    "__kmpc_get_hardware_num_threads_in_block",
    "__kmpc_get_hardware_thread_id_in_block",
    "__kmpc_get_warp_size",
    "__kmpc_kernel_end_parallel",
    "__kmpc_kernel_parallel",
];

/// A symbol of one unit, numbered through the whole program.
pub type Node = usize;

/// Why something must be in the anchor slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    IndirectCall,
    AddressTaken,
    ForeignCall,
    Assembly,
    Alias,
    BufferedPrintf,
}

impl Tie {
    pub fn describe(self) -> &'static str {
        match self {
            Self::IndirectCall => "makes an indirect call",
            Self::AddressTaken => "takes the address of a function",
            Self::ForeignCall => "calls code that is already compiled",
            Self::Assembly => "is bound to assembly or to the address of a label",
            Self::Alias => "is aliased data or an ifunc",
            Self::BufferedPrintf => "comes from a file that uses buffered printf",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// Stays though nothing refers to it.
    pub root: bool,
    /// Keeps its name in the image.
    pub exported: bool,
    pub retained: bool,
    pub initializer: bool,
    pub live: bool,
    pub observed: bool,
    /// Has one definition in the image. All else is copied into each slice that reaches it.
    pub owned: bool,
    pub tie: Option<Tie>,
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
    pub fn new(program: &'p Program, options: &DeviceOptions, wanted: &BTreeSet<String>) -> Self {
        let has_assembly = program.units.iter().any(|unit| !unit.summary.assembly_words.is_empty());
        let open = has_assembly || options.has_opaque_libraries || options.allow_undefined && program.target.is_gpu();
        let mut graph = Self { open, ..Self::without_facts(program) };
        graph.find_roots(options, wanted);
        graph.mark_live();
        graph.classify();
        graph
    }

    /// Only who refers to whom. Nothing is owned, so every walk goes to the end.
    pub fn without_facts(program: &'p Program) -> Self {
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
        graph.openmp_entry = graph.named(OPENMP_ENTRY);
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
        let is_alias = matches!(symbol.kind, Kind::FunctionAlias | Kind::OtherAlias);
        let stated = symbol.references.iter().map(move |reference| {
            let own = first + reference.symbol as usize;
            (if is_alias { own } else { self.meaning[own] }, reference.observes)
        });
        let implied = if self.openmp_entry == Some(node) { &OPENMP_OPTIMIZER_CALLS[..] } else { &[] };
        stated.chain(implied.iter().filter_map(|name| Some((self.named(name)?, false))))
    }

    fn find_roots(&mut self, options: &DeviceOptions, wanted: &BTreeSet<String>) {
        let program = self.program;
        let mut named_outside: HashSet<&str> = wanted.iter().map(String::as_str).collect();
        for unit in &program.units {
            named_outside.extend(unit.summary.assembly_words.iter().map(String::as_str));
            if unit.native {
                named_outside.extend(unit.summary.symbols.iter().map(|symbol| symbol.name.as_str()));
            }
        }
        let is_library =
            options.emit != Emit::Image && !self.nodes().any(|node| self.symbol(node).kind == Kind::Kernel);
        // nvlink would discard the functions that no kernel reaches, after we had compiled them.
        let keeps_functions = program.target.family() != Family::Nvptx || options.relocatable || is_library;

        for node in self.nodes() {
            let (unit, symbol) = (self.unit(node), self.symbol(node));
            if symbol.retained && !symbol.is_group_shared() && !unit.has_lost_comdat(symbol) {
                let kept = self.meaning[node];
                self.facts[kept].retained = true;
            }
        }
        for node in self.nodes() {
            let (unit, symbol) = (self.unit(node), self.symbol(node));
            if !self.is_bitcode_definition(node) || self.meaning[node] != node {
                continue;
            }
            let may_be_looked_up = symbol.visible
                && unit.input.need != Need::Library
                && match symbol.kind {
                    Kind::Function | Kind::FunctionAlias => keeps_functions,
                    _ => !symbol.is_group_shared(),
                };
            let facts = &mut self.facts[node];
            facts.exported = symbol.binding.is_global_definition()
                && (symbol.kind == Kind::Kernel
                    || may_be_looked_up
                    || facts.retained
                    || named_outside.contains(symbol.name.as_str()));
            facts.root = facts.exported || facts.retained;
        }
        for (unit, &first) in program.units.iter().zip(&self.first_node) {
            for initializer in &unit.summary.initializers {
                let key = initializer.key.map(|key| first + key as usize);
                if key
                    .is_none_or(|key| self.meaning[key] == key && !unit.has_lost_comdat(program.symbol(self.ids[key])))
                {
                    let function = first + initializer.function as usize;
                    self.facts[function].initializer = true;
                    self.facts[self.meaning[function]].root = true;
                }
            }
        }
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

    fn mark_live(&mut self) {
        let live = self.closure(self.nodes().filter(|&node| self.facts[node].root));
        for node in self.nodes().filter(|&node| live[node]) {
            self.facts[node].live = true;
            let aliases_data = self.symbol(node).kind == Kind::OtherAlias;
            for (target, observes) in self.edges(node).collect::<Vec<_>>() {
                self.facts[target].observed |= observes;
                if aliases_data {
                    self.facts[target].tie = Some(Tie::Alias);
                }
            }
        }
    }

    fn classify(&mut self) {
        for node in self.nodes().filter(|&node| self.is_bitcode_definition(node)).collect::<Vec<_>>() {
            self.facts[node].owned = self.needs_owner(node);
            if self.facts[node].live {
                self.facts[node].tie = self.facts[node].tie.or(self.tie(node));
            }
        }
    }

    fn needs_owner(&self, node: Node) -> bool {
        let (symbol, facts) = (self.symbol(node), self.facts[node]);
        match symbol.kind {
            Kind::Kernel | Kind::OtherAlias => true,
            Kind::Function | Kind::FunctionAlias => false,
            Kind::Variable if symbol.is_group_shared() || symbol.binding == Binding::Inlinable => false,
            Kind::Variable => {
                let is_scarce = self.program.target.family() == Family::Nvptx
                    && symbol.address_space == nvptx::CONSTANT_ADDRESS_SPACE;
                let has_identity = facts.observed && !(symbol.constant && symbol.unnamed_address);
                facts.root
                    || has_identity
                    || symbol.externally_initialized
                    || is_scarce
                    || symbol.size > LARGEST_COPIED_VARIABLE
            }
        }
    }

    /// The OpenMP runtime calls only the regions of the launch that handed them over, so its pointers tie nothing.
    fn tie(&self, node: Node) -> Option<Tie> {
        let (symbol, in_openmp_runtime) = (self.symbol(node), self.in_openmp_runtime(node));
        let edge_tie = |(target, observes): (Node, bool)| {
            let callee = self.symbol(target);
            let is_code = matches!(callee.kind, Kind::Function | Kind::FunctionAlias);
            if self.is_undefined(target) {
                (is_code && self.open && !self.program.target.supplies(&callee.name)).then_some(Tie::ForeignCall)
            } else if self.unit(target).native {
                (callee.kind != Kind::Variable).then_some(Tie::ForeignCall)
            } else {
                (is_code && observes && !in_openmp_runtime).then_some(Tie::AddressTaken)
            }
        };
        [
            (symbol.calls_indirectly && !in_openmp_runtime, Tie::IndirectCall),
            (symbol.pinned, Tie::Assembly),
            (symbol.kind == Kind::OtherAlias, Tie::Alias),
            (symbol.kind != Kind::Variable && self.unit(node).summary.has_printf_formats, Tie::BufferedPrintf),
        ]
        .into_iter()
        .find_map(|(holds, tie)| holds.then_some(tie))
        .or_else(|| self.edges(node).find_map(edge_tie))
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
