//! Finds what must stay though no bitcode refers to it, because something outside the bitcode uses its name.
//!
//! That is host registration, the runtime's own look-ups, compiled inputs, assembly, the bounds of a named section,
//! the device linker's options, and the calls that compiling adds.

use super::graph::{Graph, Node};
use crate::inputs::Need;
use crate::options::{DeviceOptions, Emit};
use crate::symbols::{Binding, Kind};
use std::collections::{BTreeSet, HashSet};

/// `registered` are the names that host code will look up.
pub fn find(graph: &mut Graph, options: &DeviceOptions, registered: &BTreeSet<String>, libcalls: &HashSet<String>) {
    merge_copies(graph, options, registered);
    let named = names_used_outside(graph);
    for node in graph.nodes() {
        let symbol = graph.symbol(node);
        if !graph.is_bitcode_definition(node) || graph.meaning(node) != node {
            continue;
        }
        let name = symbol.name.as_str();
        let is_named = named.contains(name) || libcalls.contains(name) || graph.program.is_named_by_options(name);
        let is_listed = symbol.section.as_ref().is_some_and(|section| has_bounds(section, &named));
        let facts = &mut graph.facts[node];
        // A group-shared variable lives for one launch, so only assembly can have a use for one that no code names.
        facts.retained |= symbol.is_group_shared() && symbol.retained && named.contains(name);
        facts.exported =
            symbol.binding.is_global_definition() && (facts.looked_up || facts.retained || is_named || is_listed);
        facts.root = facts.exported || facts.retained;
    }
    find_initializers(graph);
}

/// What any input says of its own copy of a symbol holds for the one that prevails.
fn merge_copies(graph: &mut Graph, options: &DeviceOptions, registered: &BTreeSet<String>) {
    let has_kernels = graph.nodes().any(|node| graph.is_kernel(node));
    let is_library = options.emit != Emit::Image && !has_kernels;
    let linker_drops_them = graph.program.target.family().slicing.linker_drops_unreached_functions();
    let keeps_functions = !linker_drops_them || options.relocatable || is_library;

    for node in graph.nodes() {
        let (unit, symbol, winner) = (graph.unit(node), graph.symbol(node), graph.meaning(node));
        if symbol.is_group_shared() {
            continue;
        }
        let in_library = unit.input.need == Need::Library;
        let is_offered = match symbol.kind {
            Kind::Kernel => true,
            Kind::Function | Kind::FunctionAlias => symbol.visible && !in_library && keeps_functions,
            // A device library marks as protected what the runtime writes to, such as its client for `printf`.
            Kind::Variable | Kind::OtherAlias => symbol.visible && (!in_library || symbol.protected),
        };
        let facts = &mut graph.facts[winner];
        facts.looked_up |= symbol.binding.is_global_definition() && (is_offered || registered.contains(&symbol.name));
        facts.settable |= symbol.externally_initialized;
        facts.retained |= symbol.retained && !unit.has_lost_comdat(symbol);
    }
}

/// The words of all assembly, the symbols of compiled inputs, and the bounds of sections that something refers to.
pub fn names_used_outside<'p>(graph: &Graph<'p>) -> HashSet<&'p str> {
    let mut names = HashSet::new();
    for unit in &graph.program.units {
        names.extend(unit.summary.all_assembly().flat_map(|assembly| &assembly.words).map(String::as_str));
        let symbols = unit.summary.symbols.iter().map(|symbol| (symbol.name.as_str(), symbol.binding));
        let is_bound = |name: &str| BOUNDS.iter().any(|start| name.starts_with(start));
        let used = symbols.filter(|&(name, binding)| unit.native || binding != Binding::Local && is_bound(name));
        names.extend(used.map(|(name, _)| name));
    }
    names
}

/// The linker defines these before and after a section, with its name added.
const BOUNDS: [&str; 2] = ["__start_", "__stop_"];

/// Whether any of `names` is a bound of `section`.
pub fn has_bounds(section: &str, names: &HashSet<&str>) -> bool {
    BOUNDS.iter().any(|start| names.contains(format!("{start}{section}").as_str()))
}

fn find_initializers(graph: &mut Graph) {
    for (at, unit) in graph.program.units.iter().enumerate() {
        let first = graph.nodes_of(at).start;
        for initializer in &unit.summary.initializers {
            let prevails = |key: Node| graph.meaning(key) == key && !unit.has_lost_comdat(graph.symbol(key));
            if initializer.key.is_none_or(|key| prevails(first + key as usize)) {
                let function = first + initializer.function as usize;
                let winner = graph.meaning(function);
                graph.facts[function].initializer = true;
                graph.facts[winner].root = true;
            }
        }
    }
}
