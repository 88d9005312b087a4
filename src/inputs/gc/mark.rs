//! Marks the nodes (sections, or symbols of bitcode) that the roots of a host link reach.
//!
//! The walk is breadth first, and each node remembers what reached it, so the shortest chain to a kernel can be shown.

use super::KernelUses;
use super::exports::Exports;
use super::objects::LinkedObject;
use crate::formats::references::{Definition, Export, Label, NodeIndex, Precedence, Referent};
use crate::model;
use crate::names::demangle;
use index_vec::{IndexVec, index_vec};
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

/// Why a node is kept though no other node refers to it.
#[derive(Clone, Copy)]
pub enum Root<'a> {
    EntryPoint,
    CommandLine,
    /// The node holds constructors, is retained, or is a section that is not known to be collected.
    AlwaysKept,
    Exported,
    /// The named shared library uses the symbol.
    SharedLibrary(&'a str),
    Registration,
    Libcall,
}

impl Root<'_> {
    /// Returns the reason as the rest of a sentence that starts with the node's name.
    fn describe(self) -> String {
        match self {
            Self::EntryPoint => "is the entry point".to_owned(),
            Self::CommandLine => "is named by an option or a script of the host linker".to_owned(),
            Self::AlwaysKept => "is always kept".to_owned(),
            Self::Exported => "is exported".to_owned(),
            Self::SharedLibrary(library) => format!("may be used by {library}"),
            Self::Registration => "is used to register the device code".to_owned(),
            Self::Libcall => "may get calls that the host's LTO adds".to_owned(),
        }
    }
}

/// A node of the whole link.
#[derive(Clone, Copy)]
struct NodeId {
    /// The position in [`Marker::objects`].
    object: usize,
    node: NodeIndex,
}

/// What first reached a node.
#[derive(Clone, Copy)]
enum Cause<'a> {
    Root(Root<'a>),
    ReferenceFrom(NodeId),
}

/// All definitions of one global name.
#[derive(Default)]
struct Symbol {
    /// Each definition, with the position of its object.
    definitions: Vec<(usize, Definition)>,
    /// An object that is certain to be linked has a strong definition, so no weak one can prevail.
    has_strong_definition: bool,
}

impl Symbol {
    /// Returns the definitions that some linker may choose, each with the position of its object.
    fn candidates(&self) -> impl Iterator<Item = (usize, Definition)> {
        let is_displaced =
            |definition: &Definition| self.has_strong_definition && definition.precedence == Precedence::Weak;
        self.definitions.iter().copied().filter(move |(_, definition)| !is_displaced(definition))
    }
}

/// For each object, what reached each of its nodes, and the marked nodes whose references are still to be followed.
struct Marks<'a> {
    causes: Vec<IndexVec<NodeIndex, Option<Cause<'a>>>>,
    worklist: VecDeque<NodeId>,
}

impl<'a> Marks<'a> {
    fn mark(&mut self, id: NodeId, cause: Cause<'a>) {
        let slot = &mut self.causes[id.object][id.node];
        if slot.is_none() {
            *slot = Some(cause);
            self.worklist.push_back(id);
        }
    }

    fn cause(&self, id: NodeId) -> Option<Cause<'a>> {
        self.causes[id.object][id.node]
    }
}

pub struct Marker<'a> {
    objects: &'a [LinkedObject<'a>],
    symbols: HashMap<&'a [u8], Symbol>,
    /// The symbol to which `--wrap` may redirect a reference to each name.
    redirects: HashMap<&'a [u8], &'a [u8]>,
    /// The global names that a root or a marked node refers to, whether or not they are defined.
    reached_names: HashSet<&'a [u8]>,
    marks: Marks<'a>,
}

impl<'a> Marker<'a> {
    pub fn new(objects: &'a [LinkedObject<'a>], redirects: &'a HashMap<String, String>) -> Self {
        let mut symbols: HashMap<&[u8], Symbol> = HashMap::new();
        for (position, object) in objects.iter().enumerate() {
            for global in &object.graph.globals {
                if let Some(definition) = global.definition {
                    let symbol = symbols.entry(&global.name).or_default();
                    symbol.definitions.push((position, definition));
                    symbol.has_strong_definition |= object.is_certain && definition.precedence == Precedence::Strong;
                }
            }
        }

        let causes = objects.iter().map(|object| index_vec![None; object.graph.nodes.len()]).collect();
        Self {
            objects,
            symbols,
            redirects: redirects.iter().map(|(from, to)| (from.as_bytes(), to.as_bytes())).collect(),
            reached_names: HashSet::new(),
            marks: Marks { causes, worklist: VecDeque::new() },
        }
    }

    pub fn is_defined(&self, name: &[u8]) -> bool {
        self.symbols.contains_key(name)
    }

    pub fn is_reached(&self, name: &[u8]) -> bool {
        self.reached_names.contains(name)
    }

    pub fn add_root(&mut self, name: &'a [u8], root: Root<'a>) {
        self.mark_symbol(name, Cause::Root(root));
    }

    /// Adds the roots that the objects have by themselves: the sections that are always kept, the exported symbols, and
    /// the symbols that offlink's registration object will refer to.
    pub fn add_roots_of_objects(&mut self, exports: &Exports) {
        for (position, object) in self.objects.iter().enumerate() {
            for &node in &object.graph.roots {
                self.marks.mark(NodeId { object: position, node }, Cause::Root(Root::AlwaysKept));
            }
            for global in &object.graph.globals {
                let Some(definition) = global.definition else { continue };
                if exports.includes(&global.name, definition.export, object.is_excluded) {
                    self.add_root(&global.name, Root::Exported);
                } else if model::is_used_by_registration(&global.name) {
                    self.add_root(&global.name, Root::Registration);
                }
            }
        }
    }

    /// Makes `name` a root if `library`, whose dynamic symbol table has that name, can bind to a definition here.
    pub fn add_use_by_library(&mut self, name: &'a [u8], library: &'a str) {
        let Some(symbol) = self.symbols.get(name) else { return };
        if symbol.definitions.iter().any(|(_, definition)| definition.export != Export::Never) {
            self.add_root(name, Root::SharedLibrary(library));
        }
    }

    /// Marks all that the roots reach.
    pub fn follow_references(&mut self) {
        while let Some(id) = self.marks.worklist.pop_front() {
            let graph = &self.objects[id.object].graph;
            let cause = Cause::ReferenceFrom(id);
            for &referent in &graph.nodes[id.node].references {
                match referent {
                    Referent::Node(node) => self.marks.mark(NodeId { node, ..id }, cause),
                    Referent::Global(global) => self.mark_symbol(&graph.globals[global].name, cause),
                }
            }
        }
    }

    /// Marks each definition that a reference to `name` may resolve to. The linkers differ in which references `--wrap`
    /// redirects, so both the name and its replacement count.
    fn mark_symbol(&mut self, name: &'a [u8], cause: Cause<'a>) {
        if !self.reached_names.insert(name) {
            return;
        }
        for name in self.with_redirect(name) {
            for (object, definition) in self.symbols.get(name).into_iter().flat_map(Symbol::candidates) {
                self.marks.mark(NodeId { object, node: definition.node }, cause);
            }
        }
    }

    fn with_redirect(&self, name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        std::iter::once(name).chain(self.redirects.get(name).copied())
    }

    /// Sorts the kernels into used and unused ones. A kernel may have an entry in many objects, as a template does, and
    /// is used if any of those entries is. `is_asked_about` selects the used kernels that get a chain of references.
    pub fn kernel_uses(&self, is_asked_about: impl Fn(&str) -> bool) -> KernelUses {
        let mut uses = KernelUses::default();
        let mut used = BTreeSet::new();
        for (position, object) in self.objects.iter().enumerate() {
            for kernel in &object.graph.kernels {
                let addresses = self.nodes_of_address(position, kernel.address);
                let marked = addresses.iter().copied().find(|&id| self.marks.cause(id).is_some());
                if marked.is_none() && !addresses.is_empty() {
                    uses.unused.insert(kernel.name.clone());
                    continue;
                }

                if used.insert(&kernel.name) && is_asked_about(&kernel.name) {
                    let chain = match marked {
                        Some(id) => self.chain_to(id),
                        None => {
                            vec![format!("the offload entry in {} has an address that no object defines", object.name)]
                        }
                    };
                    uses.chains.insert(kernel.name.clone(), chain);
                }
            }
        }
        uses.unused.retain(|name| !used.contains(name));
        uses
    }

    /// Returns each node in which `address`, of an entry of the given `object`, may be.
    fn nodes_of_address(&self, object: usize, address: Option<Referent>) -> Vec<NodeId> {
        match address {
            None => Vec::new(),
            Some(Referent::Node(node)) => vec![NodeId { object, node }],
            Some(Referent::Global(global)) => {
                let names = self.with_redirect(&self.objects[object].graph.globals[global].name);
                let definitions = names.filter_map(|name| self.symbols.get(name)).flat_map(Symbol::candidates);
                definitions.map(|(object, definition)| NodeId { object, node: definition.node }).collect()
            }
        }
    }

    /// Describes the references that lead from a root to the marked node `end`, starting at the root.
    fn chain_to(&self, end: NodeId) -> Vec<String> {
        let mut lines = Vec::new();
        let mut current = end;
        loop {
            let name = self.describe(current);
            match self.marks.cause(current).expect("a chain has only marked nodes") {
                Cause::ReferenceFrom(user) => {
                    lines.push(format!("and leads to {name}"));
                    current = user;
                }
                Cause::Root(root) => {
                    lines.push(format!("{name} {}", root.describe()));
                    lines.reverse();
                    return lines;
                }
            }
        }
    }

    fn describe(&self, id: NodeId) -> String {
        let object = &self.objects[id.object];
        let what = match &object.graph.nodes[id.node].label {
            Label::Symbol(name) => format!("`{}`", demangle(&String::from_utf8_lossy(name))),
            Label::Section(name) => format!("section {}", String::from_utf8_lossy(name)),
            Label::Description(text) => (*text).to_owned(),
        };
        format!("{what} in {}", object.name)
    }
}
