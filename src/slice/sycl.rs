//! Cuts a SYCL program into images. Unlike other slices they are never joined, so all that one reaches is copied.

mod scoped;

use super::graph::{Graph, Node};
use super::recipe::{Slice, label};
use crate::bitcode::bind::SliceLinkage;
use crate::error::{Error, Result};
use crate::inputs::Need;
use crate::model::sycl::post_link::{PostLink, Split};
use crate::model::sycl::{is_builtin, is_importable};
use crate::names::demangle;
use crate::options::DeviceOptions;
use crate::resolve::Program;
use crate::symbols::{Binding, Kind, SyclTraits};
use std::collections::{HashMap, HashSet};

pub fn split(program: &Program, options: &DeviceOptions, post_link: &PostLink) -> Result<Vec<Slice>> {
    let splitter = Splitter::new(program, post_link);
    let graph = &splitter.graph;
    let mut entries: Vec<Node> = splitter.definitions().filter(|&node| splitter.is_entry_point(node)).collect();
    if !options.kernels.is_empty() {
        let meant = super::focus::matching(graph, &entries, &options.kernels)?;
        entries.retain(|entry| meant.contains(entry));
    }
    let mut groups = splitter.group(&entries);
    let mut isolated = Vec::new();
    if options.sycl.registered {
        isolated = splitter.isolate_scoped_variables(&mut groups, options.sycl.host_calls)?;
    }
    let mut reaches: Vec<Vec<Node>> = groups.iter().map(|entries| splitter.reach(entries)).collect();
    reaches.extend(isolated.iter().map(|entries| splitter.reach_without_imports(entries)));
    groups.extend(isolated);
    let homes = splitter.homes_of_scoped_variables(&reaches)?;
    let is_wanted_everywhere = |&node: &Node| {
        let is_exported = post_link.keeps_all && graph.symbol(node).binding.is_global_definition();
        graph.unit(node).input.need != Need::Library && (is_exported || splitter.traits(node).is_kept)
    };
    let everywhere: Vec<Node> = splitter.definitions().filter(is_wanted_everywhere).collect();
    // sycl-post-link copies scoped variables too, and the runtime then writes to a copy that no kernel reads.
    let mut required_homes: HashMap<Node, Vec<usize>> = HashMap::new();
    if options.sycl.registered && !post_link.keeps_all {
        for &node in &everywhere {
            let scoped = splitter.reach(&[node]).into_iter().filter(|&used| splitter.traits(used).is_image_scoped);
            required_homes.insert(node, scoped.map(|used| homes.get(&used).copied().unwrap_or(0)).collect());
        }
    }
    for (image, reached) in reaches.iter_mut().enumerate() {
        let belongs_here = |node: &Node| required_homes.get(node).into_iter().flatten().all(|&home| home == image);
        let kept: Vec<Node> = everywhere.iter().copied().filter(belongs_here).collect();
        reached.extend(splitter.reach(&kept));
    }
    groups.iter().zip(&reaches).map(|(entries, reached)| splitter.slice(entries, reached)).collect()
}

struct Splitter<'p> {
    graph: Graph<'p>,
    options: &'p PostLink,
    /// The functions that an indirect call of each type may reach.
    by_type: HashMap<&'p str, Vec<Node>>,
    no_traits: SyclTraits,
}

impl<'p> Splitter<'p> {
    fn new(program: &'p Program, options: &'p PostLink) -> Self {
        let graph = Graph::new(program);
        let mut by_type: HashMap<&str, Vec<Node>> = HashMap::new();
        for node in graph.nodes().filter(|&node| graph.meaning(node) == node) {
            if let Some(kind) = graph.symbol(node).sycl.as_ref().and_then(|traits| traits.indirect_type.as_ref()) {
                by_type.entry(kind).or_default().push(node);
            }
        }
        Self { graph, options, by_type, no_traits: SyclTraits::default() }
    }

    fn traits(&self, node: Node) -> &SyclTraits {
        self.graph.symbol(node).sycl.as_deref().unwrap_or(&self.no_traits)
    }

    fn definitions(&self) -> impl Iterator<Item = Node> {
        self.graph.nodes().filter(|&node| self.graph.is_bitcode_definition(node) && self.graph.meaning(node) == node)
    }

    fn is_entry_point(&self, node: Node) -> bool {
        let (symbol, in_library) = (self.graph.symbol(node), self.graph.unit(node).input.need == Need::Library);
        let counts_functions = !self.options.emit_only_kernels_as_entry_points && !self.options.keeps_all;
        let is_offered = counts_functions && self.traits(node).is_external && !is_builtin(&symbol.name);
        !in_library && (symbol.kind == Kind::Kernel || is_offered)
    }

    /// A program with no entry point still has one image.
    fn group(&self, entries: &[Node]) -> Vec<Vec<Node>> {
        let (mut groups, mut places) = (vec![Vec::new()], HashMap::new());
        for &entry in entries {
            let key = match self.options.split {
                None => "",
                Some(Split::Source) => &self.traits(entry).category,
                Some(Split::Kernel) => &self.graph.symbol(entry).name,
            };
            let next = places.len();
            let place = *places.entry(key).or_insert(next);
            groups.resize(places.len(), Vec::new());
            groups[place].push(entry);
        }
        groups
    }

    fn reach(&self, starts: &[Node]) -> Vec<Node> {
        self.walk(starts, self.options.allow_device_image_dependencies)
    }

    /// What an image holds that copies the functions of other images instead of importing them.
    fn reach_without_imports(&self, starts: &[Node]) -> Vec<Node> {
        self.walk(starts, false)
    }

    fn walk(&self, starts: &[Node], may_import: bool) -> Vec<Node> {
        let graph = &self.graph;
        let is_imported = |node| may_import && self.is_entry_point(node) && is_importable(&graph.symbol(node).name);
        graph.walk(starts, |node| {
            let indirect = self.traits(node).called_types.iter().filter_map(|kind| self.by_type.get(kind.as_str()));
            graph
                .edges(node)
                .map(|(target, _)| target)
                .chain(indirect.flatten().copied())
                .filter(move |&target| !is_imported(target))
        })
    }

    /// The one image that uses each such variable.
    fn homes_of_scoped_variables(&self, reaches: &[Vec<Node>]) -> Result<HashMap<Node, usize>> {
        let mut homes = HashMap::new();
        for (image, reached) in reaches.iter().enumerate() {
            for &variable in reached.iter().filter(|&&node| self.traits(node).is_image_scoped) {
                if homes.insert(variable, image).is_some() && self.options.device_globals {
                    return Err(self.blame(variable, scoped::IN_TWO_IMAGES));
                }
            }
        }
        Ok(homes)
    }

    fn blame(&self, node: Node, fault: &str) -> Error {
        Error::input(
            &self.graph.unit(node).input.name,
            format!("`{}` {fault}", demangle(&self.graph.symbol(node).name)),
        )
    }

    fn slice(&self, entries: &[Node], reached: &[Node]) -> Result<Slice> {
        let graph = &self.graph;
        let (mut slice, is_entry) = (Slice::default(), HashSet::<&Node>::from_iter(entries));
        for &node in reached.iter().filter(|&&node| graph.is_bitcode_definition(node)) {
            let (id, symbol, traits) = (graph.id(node), graph.symbol(node), self.traits(node));
            if let Some(feature) = &traits.unsupported {
                return Err(self.blame(node, &format!("uses {feature}, which only Intel's own tools can link")));
            }
            slice.parts.entry(id.unit).or_default().defined.insert(id.symbol as u32);
            slice.weight += if symbol.kind == Kind::Variable { 0 } else { symbol.size };
            let keeps_name = self.options.keeps_all || symbol.kind == Kind::Variable || traits.indirect_type.is_some();
            if is_entry.contains(&node) || keeps_name && symbol.binding != Binding::Local {
                slice
                    .bindings
                    .linkages
                    .insert(symbol.name.clone(), SliceLinkage::Export { looked_up: symbol.kind == Kind::Kernel });
            }
        }
        if slice.parts.is_empty() {
            // Gives an empty image its triple and its metadata.
            slice.parts.entry(0).or_default();
        }
        let kernels: Vec<Node> = entries.iter().copied().filter(|&entry| graph.is_kernel(entry)).collect();
        let names = |nodes: &[Node]| nodes.iter().map(|&node| graph.symbol(node).name.clone()).collect();
        Ok(Slice { label: label(graph, &kernels), kernels: names(&kernels), entry_points: names(entries), ..slice })
    }
}
