//! Writes down, for each slice, what to take from each input and how to bind its symbols.

use super::graph::{Graph, Node};
use super::placement::{ANCHOR, DATA, Placement};
use super::promises::Promises;
use crate::bitcode::bind::{Bindings, Role, Shape};
use crate::bitcode::part::Selection;
use crate::names::demangle;
use crate::symbols::{Binding, Kind, Symbol};
use crate::target::{Family, nvptx};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The value of a larger constant is not worth handing to every slice that reads it.
const LARGEST_FOLDED_CONSTANT: u64 = 64 << 10;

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
    /// Why each of its kernels could not have another slice, if so.
    pub ties: BTreeMap<String, String>,
}

pub fn write(graph: &Graph, placement: &Placement) -> (Vec<Slice>, Promises) {
    let reaches: Vec<Vec<Node>> = (placement.slices.iter().enumerate())
        .map(|(slice, heads)| {
            let home = heads.iter().find(|&&head| slice > DATA && graph.symbol(head).kind == Kind::Kernel);
            let copies = home.map(|&kernel| own_copies(graph, graph.id(kernel).unit)).unwrap_or_default();
            graph.reach(heads, |node| copies.get(&node).copied().unwrap_or(node))
        })
        .collect();
    let imported = reaches.iter().zip(&placement.slices).flat_map(|(reached, heads)| &reached[heads.len()..]);
    let shared = imported.copied().chain(graph.nodes().filter(|&node| graph.facts[node].used_elsewhere));
    let writer = Writer { graph, placement, shared: shared.filter(|&node| graph.facts[node].owned).collect() };
    let slices = reaches.iter().enumerate().map(|(slice, reached)| writer.slice(slice, reached));
    let slices = slices.filter(|slice| !slice.parts.is_empty()).collect();
    (slices, Promises::of(graph, |node| writer.shared_name(node)))
}

pub(super) fn label(graph: &Graph, kernels: &[Node]) -> String {
    let [first, ref rest @ ..] = *kernels else { return "the constructors and exported functions".to_owned() };
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("kernel `{}`{more} of {}", demangle(&graph.symbol(first).name), graph.unit(first).input.name)
}

/// Maps prevailing ODR definitions to the equal ones in `unit`. A slice that uses its own file's copies
/// does not depend on which file came first, so it is the same slice in every program.
fn own_copies(graph: &Graph, unit: usize) -> HashMap<Node, Node> {
    let is_odr = |node| graph.symbol(node).binding == Binding::Odr;
    let pairs = graph.nodes_of(unit).map(|own| (graph.meaning(own), own));
    pairs
        .filter(|&(winner, own)| winner != own && is_odr(winner) && is_odr(own) && are_equal(graph, winner, own, 0))
        .collect()
}

fn are_equal(graph: &Graph, a: Node, b: Node, depth: u32) -> bool {
    let describe = |node| {
        let symbol = graph.symbol(node);
        let facts = graph.facts[node];
        // A copy that lost is dead, so it has not been searched for ties.
        let could_be_tied = symbol.bond.is_some() || symbol.assembly.is_some() || symbol.section.is_some();
        let is_plain = !facts.owned && !facts.aliased && facts.tie.is_none() && !could_be_tied;
        symbol
            .fingerprint
            .filter(|_| is_plain && !graph.unit(node).summary.has_printf_formats)
            .map(|hash| (hash, symbol.size, symbol.alignment, symbol.calls_indirectly))
    };
    let split = |node| {
        let (local, mut global): (Vec<_>, Vec<_>) =
            graph.edges(node).partition(|&(target, _)| graph.symbol(target).binding == Binding::Local);
        global.sort_by_key(|&(target, observes)| (&graph.symbol(target).name, observes));
        (local, global.into_iter().map(|(target, observes)| (&graph.symbol(target).name, observes)).collect::<Vec<_>>())
    };
    if depth > 2 || describe(a).is_none() || describe(a) != describe(b) {
        return false;
    }
    let ((local_a, global_a), (local_b, global_b)) = (split(a), split(b));
    global_a == global_b
        && local_a.len() == local_b.len()
        && local_a.iter().zip(&local_b).all(|(a, b)| a.1 == b.1 && are_equal(graph, a.0, b.0, depth + 1))
}

struct Writer<'a> {
    graph: &'a Graph<'a>,
    placement: &'a Placement,
    /// Owned nodes that a slice other than the owner uses.
    shared: HashSet<Node>,
}

impl Writer<'_> {
    /// `reached` starts with the heads of the slice.
    fn slice(&self, number: usize, reached: &[Node]) -> Slice {
        let graph = self.graph;
        let heads = &self.placement.slices[number];
        let mut slice = Slice::default();
        slice.bindings.code_object_version = graph.program.code_object_version();
        for (at, &node) in reached.iter().enumerate() {
            if graph.is_bitcode_definition(node) {
                self.add_definition(&mut slice, node, at < heads.len());
            } else {
                self.add_foreign(&mut slice, node);
            }
        }
        self.detach_aliased(&mut slice, reached);
        // One strong reference is enough to make a missing symbol an error.
        for &node in reached.iter().filter(|&&node| graph.symbol(node).binding == Binding::Undefined) {
            slice.bindings.roles.remove(&graph.symbol(node).name);
        }
        if number == ANCHOR {
            self.add_module_level(&mut slice);
        }
        let kernels: Vec<Node> =
            heads.iter().copied().filter(|&head| graph.symbol(head).kind == Kind::Kernel).collect();
        for &kernel in &kernels {
            slice.kernels.push(graph.symbol(kernel).name.clone());
            if let Some(&(culprit, tie)) = self.placement.ties.get(&kernel) {
                let reason = format!("`{}` {}", demangle(&graph.symbol(culprit).name), tie.describe());
                slice.ties.insert(graph.symbol(kernel).name.clone(), reason);
            }
        }
        slice.closed = !slice.parts.values().any(|part| part.module_level)
            && heads.iter().all(|head| graph.facts[*head].owned && !self.placement.ties.contains_key(head));
        slice.label = if kernels.is_empty() && number == DATA {
            "the device variables".to_owned()
        } else {
            label(graph, &kernels)
        };
        slice
    }

    fn add_definition(&self, slice: &mut Slice, node: Node, is_head: bool) {
        let graph = self.graph;
        let (id, symbol, facts) = (graph.id(node), graph.symbol(node), graph.facts[node]);
        let (is_import, is_shared) = (facts.owned && !is_head, self.shared.contains(&node));
        let mut name = symbol.name.clone();
        match self.shared_name(node) {
            Some(shared_name) if symbol.binding == Binding::Local => {
                slice.parts.entry(id.unit).or_default().promoted.insert(id.symbol as u32, shared_name.clone());
                name = shared_name;
            }
            Some(shared_name) => drop(slice.bindings.renames.insert(name.clone(), shared_name)),
            None => {}
        }
        slice.may_read_files |= !is_import && symbol.assembly.as_ref().is_some_and(|assembly| assembly.is_opaque);
        if facts.settable && !symbol.externally_initialized {
            slice.bindings.settable.insert(name.clone());
        }
        if !is_import || self.is_foldable(node) {
            let part = slice.parts.entry(id.unit).or_default();
            part.defined.insert(id.symbol as u32);
            part.retained.extend((is_head && facts.retained).then_some(id.symbol as u32));
            slice.weight += if symbol.kind == Kind::Variable { symbol.size / 64 } else { symbol.size };
        }
        if is_import && symbol.kind == Kind::Variable && graph.program.target.is_gpu() {
            let Symbol { address_space, size, alignment, .. } = *symbol;
            slice.bindings.shapes.insert(name.clone(), Shape { address_space, size, alignment });
        }
        let role = if is_import {
            Some(Role::Import { hidden: !facts.looked_up })
        } else if is_head && facts.exported {
            Some(Role::Export { looked_up: facts.looked_up })
        } else {
            is_shared.then_some(Role::Share)
        };
        slice.bindings.roles.extend(role.map(|role| (name, role)));
        if symbol.binding == Binding::Common && !is_import {
            let copies = graph.nodes().filter(|&other| graph.meaning(other) == node);
            slice.bindings.alignments.extend(
                copies.map(|other| graph.symbol(other).alignment).max().map(|most| (symbol.name.clone(), most)),
            );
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
    fn add_foreign(&self, slice: &mut Slice, node: Node) {
        let (symbol, target) = (self.graph.symbol(node), &self.graph.program.target);
        if !self.graph.is_undefined(node) {
            slice.bindings.roles.insert(symbol.name.clone(), Role::Import { hidden: false });
        } else if target.is_gpu() && !self.graph.open && !target.supplies(&symbol.name) && !symbol.is_group_shared() {
            slice.bindings.roles.insert(symbol.name.clone(), Role::Null);
        }
    }

    /// Finds the bodies that are here only for an alias, while their name means another input's definition.
    fn detach_aliased(&self, slice: &mut Slice, reached: &[Node]) {
        let graph = self.graph;
        let aliases =
            reached.iter().filter(|&&node| matches!(graph.symbol(node).kind, Kind::FunctionAlias | Kind::OtherAlias));
        for (body, _) in aliases.flat_map(|&alias| graph.edges(alias)) {
            let (id, winner) = (graph.id(body), graph.meaning(body));
            // If the winner is not here, nothing uses the name, or this equal copy stands in for it.
            if let Some(part) = slice.parts.get_mut(&id.unit).filter(|_| winner != body && reached.contains(&winner)) {
                part.defined.remove(&(id.symbol as u32));
                part.aliased.insert(id.symbol as u32);
            }
        }
    }

    fn add_module_level(&self, anchor: &mut Slice) {
        let graph = self.graph;
        for (at, unit) in graph.program.units.iter().enumerate() {
            if unit.summary.has_printf_formats || unit.summary.assembly.is_some() {
                anchor.parts.entry(at).or_default().module_level = true;
                anchor.may_read_files |= unit.summary.assembly.is_some();
            }
        }
        for id in graph.nodes().filter(|&node| graph.facts[node].initializer).map(|node| graph.id(node)) {
            anchor.parts.entry(id.unit).or_default().initializers.insert(id.symbol as u32);
        }
    }

    /// The name by which slices share `node`, if its own will not do.
    fn shared_name(&self, node: Node) -> Option<String> {
        let (graph, symbol) = (self.graph, self.graph.symbol(node));
        let is_unspellable = graph.program.target.family() == Family::Nvptx && !nvptx::is_valid_name(&symbol.name);
        let needs_name = symbol.binding == Binding::Local || is_unspellable && !graph.facts[node].exported;
        (self.shared.contains(&node) && needs_name).then(|| self.unique_name(node))
    }

    /// A global name for a symbol that several slices share. It survives edits, and is valid on every target.
    fn unique_name(&self, node: Node) -> String {
        let (graph, id) = (self.graph, self.graph.id(node));
        let (name, source) = (&graph.symbol(node).name, &graph.unit(node).summary.source);
        // One source may be compiled twice, and a symbol may have no name.
        let twin_units = graph.program.units[..id.unit].iter().filter(|unit| unit.summary.source == *source).count();
        let twin_symbols = if name.is_empty() { id.symbol } else { 0 };
        let hash = blake3::hash(format!("{source}\0{twin_units}\0{name}\0{twin_symbols}").as_bytes()).to_hex();
        let readable: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        let start = if readable.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        format!("{start}{readable}_offlink_{}", &hash[..16])
    }
}
