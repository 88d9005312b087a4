//! Writes down, for each slice, what to take from each input and how to bind its symbols.
//!
//! Placement gave each slice its heads. Walking from those through all that is copied finds the rest of it, and each
//! node that the walk meets is one of four things:
//!
//! | It is | The slice takes | Its role |
//! |---|---|---|
//! | One of its own heads | The definition | Exported, shared with other slices, or internal |
//! | Something that is copied | The definition | Internal |
//! | Another slice's head | Nothing, or the value if that can be folded | Imported |
//! | Compiled already, or undefined | Nothing | Imported, or null if it is weak and nothing can define it |

use super::graph::{Graph, Node};
use super::own_copies;
use super::placement::{ANCHOR, DATA, Placement};
use super::promises::ExpectedSymbols;
use super::shared_names::Shared;
use super::ties::AnchorReason;
use crate::bitcode::bind::{Bindings, SliceLinkage, VariableLayout};
use crate::bitcode::part::Selection;
use crate::model::readable;
use crate::names::{self, demangle};
use crate::symbols::{Binding, Kind, Symbol};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The value of a larger constant is not worth handing to every slice that reads it.
const LARGEST_FOLDED_CONSTANT: u64 = 64 << 10;
/// This much data costs about as much to compile as one instruction.
const BYTES_PER_INSTRUCTION: u64 = 64;

#[derive(Default)]
pub struct Slice {
    /// Says what it holds, for messages.
    pub label: String,
    pub kernels: Vec<String>,
    /// For a SYCL image: its kernels, and the functions that it offers to other images.
    pub entry_points: Vec<String>,
    /// What it takes from each unit, in link order.
    pub parts: BTreeMap<usize, Selection>,
    pub bindings: Bindings,
    /// Instructions and data before optimization: a guess at its cost.
    pub weight: u64,
    /// It calls nothing outside itself, and nothing outside calls it.
    pub closed: bool,
    /// It has assembly that may read a file, so nothing says when its code is out of date.
    pub may_read_files: bool,
    /// It imports a variable whose value one module might know, and so keeps code that one module would drop.
    pub misses_a_value: bool,
    /// Sets the names that its pieces share apart from those of other slices. `None` if it must stay one object.
    pub tag_of_pieces: Option<String>,
    /// Why each of its kernels could not have another slice, if so.
    pub ties: BTreeMap<String, String>,
}

pub fn write(graph: &Graph, placement: &Placement) -> (Vec<Slice>, ExpectedSymbols) {
    let mut copies_by_unit = HashMap::new();
    let contents: Vec<Contents> =
        (0..placement.slices.len()).map(|slice| Contents::of(graph, placement, slice, &mut copies_by_unit)).collect();
    let shared = Shared::among(graph, contents.iter().flat_map(Contents::guests).copied());
    let mut slices = Vec::new();
    for contents in &contents {
        let slice = Writer { graph, placement, shared: &shared, contents, slice: Slice::default() }.write();
        if !slice.parts.is_empty() {
            slices.push(slice);
        }
    }
    (slices, ExpectedSymbols::of(graph, |node| shared.new_name(node)))
}

pub(super) fn label(graph: &Graph, kernels: &[Node]) -> String {
    let [first, ref rest @ ..] = *kernels else { return "the constructors and exported functions".to_owned() };
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("kernel `{}`{more} of {}", readable(&graph.symbol(first).name), graph.unit(first).input.name)
}

/// All that one slice reaches.
struct Contents<'a> {
    number: usize,
    heads: &'a [Node],
    kernels: Vec<Node>,
    /// Starts with the heads.
    reached: Vec<Node>,
}

impl<'a> Contents<'a> {
    fn of(
        graph: &Graph,
        placement: &'a Placement,
        number: usize,
        copies_by_unit: &mut HashMap<usize, HashMap<Node, Node>>,
    ) -> Self {
        let heads = &placement.slices[number];
        let kernels: Vec<Node> = heads.iter().copied().filter(|&head| graph.is_kernel(head)).collect();
        // The anchor and the data slice belong to no one file.
        let copies = match kernels.first() {
            Some(&kernel) if number > DATA => {
                copies_by_unit.entry(graph.id(kernel).unit).or_insert_with_key(|&unit| own_copies::of(graph, unit))
            }
            _ => &mut HashMap::new(),
        };
        let reached = graph.reach(heads, |node| copies.get(&node).copied().unwrap_or(node));
        Self { number, heads, kernels, reached }
    }

    /// What it copies or imports.
    fn guests(&self) -> &[Node] {
        &self.reached[self.heads.len()..]
    }
}

/// What a slice is to a definition that it reaches.
#[derive(Clone, Copy, PartialEq)]
enum Hold {
    Head,
    Copy,
    Import,
}

struct Writer<'a> {
    graph: &'a Graph<'a>,
    placement: &'a Placement,
    shared: &'a Shared<'a>,
    contents: &'a Contents<'a>,
    slice: Slice,
}

impl Writer<'_> {
    fn write(mut self) -> Slice {
        let (graph, contents) = (self.graph, self.contents);
        self.slice.bindings.code_object_version = graph.program.code_object_version();
        for &head in contents.heads {
            self.add_definition(head, Hold::Head);
        }
        for &node in contents.guests() {
            if !graph.is_bitcode_definition(node) {
                self.add_foreign(node);
            } else {
                self.add_definition(node, if graph.facts[node].owned { Hold::Import } else { Hold::Copy });
            }
        }
        self.detach_aliased_bodies();
        self.keep_strong_references_undefined();
        if contents.number == ANCHOR {
            self.add_module_level();
        }
        self.describe();
        self.slice
    }

    fn part_with(&mut self, node: Node) -> (&mut Selection, u32) {
        let id = self.graph.id(node);
        (self.slice.parts.entry(id.unit).or_default(), id.symbol as u32)
    }

    fn add_definition(&mut self, node: Node, hold: Hold) {
        let (symbol, facts) = (self.graph.symbol(node), self.graph.facts[node]);
        let name = self.name_for_binding(node);
        if hold != Hold::Import || self.is_foldable(node) {
            self.take_body(node, hold);
        } else {
            let may_be_known = symbol.kind == Kind::Variable && (symbol.constant || !facts.root);
            self.slice.misses_a_value |= may_be_known && !self.graph.in_openmp_runtime(node);
        }
        if facts.settable && !symbol.externally_initialized {
            self.slice.bindings.settable.insert(name.clone());
        }
        if hold == Hold::Import {
            self.note_shape(&name, symbol);
        } else {
            self.slice.may_read_files |= symbol.assembly.as_ref().is_some_and(|assembly| assembly.is_opaque);
            self.align_common(node);
        }
        let role = match hold {
            Hold::Import => SliceLinkage::Import { hidden: !facts.looked_up },
            Hold::Head if facts.exported => SliceLinkage::Export { looked_up: facts.looked_up },
            _ if self.shared.contains(node) => SliceLinkage::Share,
            _ => return,
        };
        self.slice.bindings.linkages.insert(name, role);
    }

    /// Arranges for a shared symbol's new name, and returns the name that it has once the parts are joined.
    fn name_for_binding(&mut self, node: Node) -> String {
        let symbol = self.graph.symbol(node);
        let Some(new_name) = self.shared.new_name(node) else { return symbol.name.clone() };
        if symbol.binding == Binding::Local {
            // Joining could change a local name, so its part is cut with the new one.
            let (part, number) = self.part_with(node);
            part.promoted.insert(number, new_name.clone());
            new_name
        } else {
            // Other parts refer to it by the old name, so it keeps that until they are joined.
            self.slice.bindings.renames.insert(symbol.name.clone(), new_name);
            symbol.name.clone()
        }
    }

    fn take_body(&mut self, node: Node, hold: Hold) {
        let (symbol, facts) = (self.graph.symbol(node), self.graph.facts[node]);
        let (part, number) = self.part_with(node);
        part.defined.insert(number);
        if hold == Hold::Head && facts.retained {
            part.retained.insert(number);
        }
        self.slice.weight +=
            if symbol.kind == Kind::Variable { symbol.size / BYTES_PER_INSTRUCTION } else { symbol.size };
    }

    fn note_shape(&mut self, name: &str, imported: &Symbol) {
        if imported.kind == Kind::Variable && self.graph.program.target.is_gpu() {
            let Symbol { address_space, size, alignment, .. } = *imported;
            self.slice.bindings.layouts.insert(name.to_owned(), VariableLayout { address_space, size, alignment });
        }
    }

    /// A common symbol is aligned as strictly as any input wants.
    fn align_common(&mut self, node: Node) {
        let (graph, symbol) = (self.graph, self.graph.symbol(node));
        if symbol.binding != Binding::Common {
            return;
        }
        let copies = graph.nodes().filter(|&other| graph.meaning(other) == node);
        if let Some(strictest) = copies.map(|copy| graph.symbol(copy).alignment).max() {
            self.slice.bindings.alignments.insert(symbol.name.clone(), strictest);
        }
    }

    /// Whether other slices may know the value of a variable that they do not own.
    fn is_foldable(&self, node: Node) -> bool {
        let (symbol, facts) = (self.graph.symbol(node), self.graph.facts[node]);
        let may_be_replaced = facts.exported && symbol.binding == Binding::Weak;
        let never_changes = symbol.constant || !facts.observed && !facts.root;
        never_changes
            && symbol.kind == Kind::Variable
            && !may_be_replaced
            && !facts.settable
            && symbol.references.is_empty()
            && symbol.size <= LARGEST_FOLDED_CONSTANT
    }

    /// Binds a symbol that compiled code defines, or that nothing does.
    fn add_foreign(&mut self, node: Node) {
        let (graph, symbol, target) = (self.graph, self.graph.symbol(node), &self.graph.program.target);
        let may_get_defined =
            !target.is_gpu() || graph.open || target.provides(&symbol.name) || symbol.is_group_shared();
        if !graph.is_undefined(node) {
            self.slice.bindings.linkages.insert(symbol.name.clone(), SliceLinkage::Import { hidden: false });
        } else if !may_get_defined {
            self.slice.bindings.linkages.insert(symbol.name.clone(), SliceLinkage::Null);
        }
    }

    /// Only a weak reference may become null. One strong reference is enough to make a missing symbol an error.
    fn keep_strong_references_undefined(&mut self) {
        for &node in &self.contents.reached {
            let symbol = self.graph.symbol(node);
            if symbol.binding == Binding::Undefined {
                self.slice.bindings.linkages.remove(&symbol.name);
            }
        }
    }

    /// Finds the bodies that are here only for an alias, while their name means another input's definition.
    fn detach_aliased_bodies(&mut self) {
        let (graph, reached) = (self.graph, &self.contents.reached);
        let is_reached: HashSet<&Node> = reached.iter().collect();
        let aliases = reached.iter().filter(|&&node| graph.symbol(node).is_alias());
        for (body, _) in aliases.flat_map(|&alias| graph.edges(alias)) {
            let (id, winner) = (graph.id(body), graph.meaning(body));
            // If the winner is not here, nothing uses the name, or this equal copy stands in for it.
            if winner == body || !is_reached.contains(&winner) {
                continue;
            }
            if let Some(part) = self.slice.parts.get_mut(&id.unit) {
                part.defined.remove(&(id.symbol as u32));
                part.aliased.insert(id.symbol as u32);
            }
        }
    }

    /// Gives the anchor what belongs to whole modules: assembly, `printf` formats and the lists of constructors.
    fn add_module_level(&mut self) {
        let graph = self.graph;
        for (at, unit) in graph.program.units.iter().enumerate() {
            if unit.summary.has_printf_formats || unit.summary.assembly.is_some() {
                self.slice.parts.entry(at).or_default().module_level = true;
                self.slice.may_read_files |= unit.summary.assembly.is_some();
            }
        }
        for node in graph.nodes().filter(|&node| graph.facts[node].initializer) {
            let (part, number) = self.part_with(node);
            part.initializers.insert(number);
        }
    }

    /// Fills in what messages and reports say of the slice, and whether it is closed.
    fn describe(&mut self) {
        let (graph, ties, slice) = (self.graph, &self.placement.ties, &mut self.slice);
        let Contents { number, heads, kernels, .. } = self.contents;
        for kernel in kernels {
            let name = &graph.symbol(*kernel).name;
            slice.kernels.push(name.clone());
            if let Some(&(culprit, tie)) = ties.get(kernel) {
                let reason = format!("`{}` {}", demangle(&graph.symbol(culprit).name), tie.describe());
                slice.ties.insert(name.clone(), reason);
            }
        }
        let has_module_level = slice.parts.values().any(|part| part.module_level);
        let has_only_free_heads = heads.iter().all(|head| graph.facts[*head].owned && !ties.contains_key(head));
        slice.closed = has_only_free_heads && !has_module_level;
        let is_held = |node: &&Node| !graph.facts[**node].owned;
        let mut held = heads.iter().chain(self.contents.guests().iter().filter(is_held));
        let allows_pieces =
            held.all(|&node| graph.facts[node].tie.is_none_or(AnchorReason::allows_pieces)) && !has_module_level;
        let tag = |&head: &Node| names::origin_suffix(&format!("slice of {}", self.shared.origin(head)));
        slice.tag_of_pieces = heads.first().filter(|_| allows_pieces).map(tag);
        let holds_only_data = *number == DATA && kernels.is_empty();
        slice.label = if holds_only_data { "the device variables".to_owned() } else { label(graph, kernels) };
    }
}
