//! Splits a SYCL program into device images, as `sycl-post-link` does.
//!
//! Each image is described as a [`Slice`], a module that is compiled separately: some *entry points* (kernels and
//! `SYCL_EXTERNAL` functions), and the definitions that those need from each input. Unlike other slices, the images are
//! never linked together, so all that an image reaches is copied into it, variables too.

mod scoped;

use super::graph::{Graph, Node, breadth_first};
use super::{Slice, builder, kernel_filter};
use crate::bitcode::bind::SliceLinkage;
use crate::error::{Error, Result};
use crate::inputs::Need;
use crate::model::sycl::post_link::{PostLink, Split};
use crate::model::sycl::{is_builtin, is_importable};
use crate::names::demangle;
use crate::options::DeviceOptions;
use crate::resolve::{Program, UnitIndex};
use crate::symbols::{Binding, SyclTraits, SymbolKind};
use index_vec::IndexVec;
use std::collections::{HashMap, HashSet};

index_vec::define_index_type! {
    /// One of the device images of a SYCL program.
    struct ImageIndex = u32;
}

/// The contents of one device image.
struct Image {
    entry_points: Vec<Node>,
    /// The entry points, and all else that the image holds or declares.
    nodes: Vec<Node>,
}

/// Returns a slice for each device image of `program`.
pub fn split_sycl(program: &Program, options: &DeviceOptions, post_link: &PostLink) -> Result<Vec<Slice>> {
    let splitter = Splitter::new(program, post_link);
    let mut entry_points: Vec<Node> = splitter.definitions().filter(|&node| splitter.is_entry_point(node)).collect();
    if !options.kernels.is_empty() {
        let chosen = kernel_filter::matching_kernels(&splitter.graph, &entry_points, &options.kernels)?;
        entry_points.retain(|entry_point| chosen.contains(entry_point));
    }

    let mut groups = splitter.group_entry_points(&entry_points);
    let mut isolated = Vec::new();
    // Isolating adds images, so it is done only if they are registered with a runtime, which takes any number.
    if options.sycl.registered {
        isolated = splitter.isolate_scoped_variables(&mut groups, options.sycl.host_calls)?;
    }

    let mut images = IndexVec::new();
    for entry_points in groups {
        images.push(Image { nodes: splitter.reach(&entry_points), entry_points });
    }
    for entry_points in isolated {
        images.push(Image { nodes: splitter.reach_without_imports(&entry_points), entry_points });
    }
    splitter.add_kept_definitions(&mut images, options)?;

    images.iter().map(|image| splitter.build_slice(image)).collect()
}

struct Splitter<'p> {
    graph: Graph<'p>,
    post_link: &'p PostLink,
    /// The functions that an indirect call of each function type may reach.
    indirect_callees: HashMap<&'p str, Vec<Node>>,
    /// Stands in for the traits of a symbol that has none, such as a declaration.
    default_traits: SyclTraits,
}

impl<'p> Splitter<'p> {
    fn new(program: &'p Program, post_link: &'p PostLink) -> Self {
        let graph = Graph::new(program);
        let mut indirect_callees: HashMap<&str, Vec<Node>> = HashMap::new();
        for node in graph.nodes() {
            if graph.prevailing(node) == node
                && let Some(traits) = &graph.symbol(node).sycl
                && let Some(function_type) = &traits.indirect_type
            {
                indirect_callees.entry(function_type).or_default().push(node);
            }
        }
        Self { graph, post_link, indirect_callees, default_traits: SyclTraits::default() }
    }

    fn traits(&self, node: Node) -> &SyclTraits {
        self.graph.symbol(node).sycl.as_deref().unwrap_or(&self.default_traits)
    }

    /// Returns the prevailing bitcode definitions, in link order.
    fn definitions(&self) -> impl Iterator<Item = Node> {
        self.graph.nodes().filter(|&node| self.graph.is_prevailing_bitcode_definition(node))
    }

    fn is_in_device_library(&self, node: Node) -> bool {
        self.graph.unit(node).input.need == Need::Library
    }

    /// Returns whether `node` is one of the user's kernels, or a `SYCL_EXTERNAL` function that an image is to offer.
    fn is_entry_point(&self, node: Node) -> bool {
        if self.is_in_device_library(node) {
            return false;
        }
        if self.graph.is_kernel(node) {
            return true;
        }
        let includes_functions = !self.post_link.emit_only_kernels_as_entry_points && !self.post_link.keeps_all;
        includes_functions && self.traits(node).is_external && !is_builtin(&self.graph.symbol(node).name)
    }

    /// Groups `entry_points` into images as the split mode asks. A program with no entry point still has one image.
    fn group_entry_points(&self, entry_points: &[Node]) -> IndexVec<ImageIndex, Vec<Node>> {
        let mut groups = IndexVec::new();
        let mut image_by_key = HashMap::new();
        for &entry_point in entry_points {
            let key = match self.post_link.split {
                None => "",
                Some(Split::Source) => &self.traits(entry_point).category,
                Some(Split::Kernel) => &self.graph.symbol(entry_point).name,
            };
            let image: ImageIndex = *image_by_key.entry(key).or_insert_with(|| groups.push(Vec::new()));
            groups[image].push(entry_point);
        }

        if groups.is_empty() {
            groups.push(Vec::new());
        }
        groups
    }

    /// Returns `starts` and all that an image with them must hold. If the options allow dependencies between images,
    /// the walk leaves out other entry points, which the image imports.
    fn reach(&self, starts: &[Node]) -> Vec<Node> {
        if !self.post_link.allow_device_image_dependencies {
            return self.reach_without_imports(starts);
        }
        let is_imported = |node| self.is_entry_point(node) && is_importable(&self.graph.symbol(node).name);
        breadth_first(starts, |node| self.successors(node).filter(|&used| !is_imported(used)))
    }

    /// Returns `starts` and all that an image with them must hold if the image copies the functions of other images
    /// instead of importing them.
    fn reach_without_imports(&self, starts: &[Node]) -> Vec<Node> {
        breadth_first(starts, |node| self.successors(node))
    }

    /// Returns what `node` refers to, followed by the functions that its indirect calls may reach.
    fn successors(&self, node: Node) -> impl Iterator<Item = Node> {
        let called_types = self.traits(node).called_types.iter();
        let indirect = called_types.filter_map(|function_type| self.indirect_callees.get(function_type.as_str()));
        self.graph.successors(node).chain(indirect.flatten().copied())
    }

    /// Adds to the `images` the definitions that are linked even if no entry point uses them.
    ///
    /// Such a definition goes into every image, unless it reaches a `device_image_scope` variable: then the definition
    /// goes only into the image that has that variable, and into none if it reaches such variables of two images.
    /// `sycl-post-link` copies the variable too, and the runtime then writes to a copy that no kernel reads.
    fn add_kept_definitions(&self, images: &mut IndexVec<ImageIndex, Image>, options: &DeviceOptions) -> Result<()> {
        let image_of_variable = self.locate_scoped_variables(images)?;
        let keeps_one_instance = options.sycl.registered && !self.post_link.keeps_all;

        let mut kept_by_image: IndexVec<ImageIndex, Vec<Node>> = index_vec::index_vec![Vec::new(); images.len()];
        for definition in self.definitions().filter(|&node| self.is_always_kept(node)) {
            let mut required_images = Vec::new();
            if keeps_one_instance {
                for used in self.reach(&[definition]) {
                    if self.traits(used).is_image_scoped {
                        // A variable that no entry point uses goes into the first image.
                        required_images.push(image_of_variable.get(&used).copied().unwrap_or(ImageIndex::new(0)));
                    }
                }
            }
            for (image, kept) in kept_by_image.iter_mut_enumerated() {
                if required_images.iter().all(|&required| required == image) {
                    kept.push(definition);
                }
            }
        }

        for (image, kept) in images.iter_mut().zip(kept_by_image) {
            image.nodes.extend(self.reach(&kept));
        }
        Ok(())
    }

    /// Returns whether the definition `node` is linked even if no entry point uses it.
    fn is_always_kept(&self, node: Node) -> bool {
        // `keeps_all` stands for upstream clang's link, which has no post-link step and keeps every global definition.
        let is_exported = self.post_link.keeps_all && self.graph.symbol(node).binding.is_global_definition();
        !self.is_in_device_library(node) && (is_exported || self.traits(node).is_kept)
    }

    /// Returns the image that uses each `device_image_scope` variable. If two images use the same variable, this fails
    /// when the options ask for device globals, and otherwise returns the later image.
    fn locate_scoped_variables(&self, images: &IndexVec<ImageIndex, Image>) -> Result<HashMap<Node, ImageIndex>> {
        let mut image_of_variable = HashMap::new();
        for (index, image) in images.iter_enumerated() {
            for &variable in image.nodes.iter().filter(|&&node| self.traits(node).is_image_scoped) {
                let earlier_image = image_of_variable.insert(variable, index);
                if earlier_image.is_some() && self.post_link.device_globals {
                    return Err(self.symbol_error(variable, scoped::USED_IN_TWO_IMAGES));
                }
            }
        }
        Ok(image_of_variable)
    }

    /// Returns an error in the input of `node`, whose text is the symbol's name followed by `problem`.
    fn symbol_error(&self, node: Node, problem: &str) -> Error {
        let name = demangle(&self.graph.symbol(node).name);
        Error::input(&self.graph.unit(node).input.name, format!("`{name}` {problem}"))
    }

    /// Describes `image` as a slice. Fails if it holds something that offlink cannot link.
    fn build_slice(&self, image: &Image) -> Result<Slice> {
        let graph = &self.graph;
        let entry_points: HashSet<Node> = image.entry_points.iter().copied().collect();
        let mut slice = Slice::default();
        for &node in image.nodes.iter().filter(|&&node| graph.is_bitcode_definition(node)) {
            if let Some(feature) = &self.traits(node).unsupported {
                return Err(self.symbol_error(node, &format!("uses {feature}, which only Intel's own tools can link")));
            }

            let id = graph.id(node);
            let symbol = graph.symbol(node);
            slice.parts.entry(id.unit).or_default().defined.insert(id.symbol.raw());
            if symbol.kind != SymbolKind::Variable {
                slice.weight += symbol.size;
            }
            if entry_points.contains(&node) || self.stays_external(node) {
                let linkage = SliceLinkage::Export { looked_up: symbol.kind == SymbolKind::Kernel };
                slice.bindings.linkages.insert(symbol.name.clone(), linkage);
            }
        }
        if slice.parts.is_empty() {
            // An empty image still needs a triple and metadata, which it takes from the first input.
            slice.parts.entry(UnitIndex::new(0)).or_default();
        }

        let kernels: Vec<Node> = image.entry_points.iter().copied().filter(|&node| graph.is_kernel(node)).collect();
        slice.label = builder::label(graph, &kernels);
        slice.kernels = self.names(&kernels);
        slice.entry_points = self.names(&image.entry_points);
        Ok(slice)
    }

    /// Returns whether `node` must not be internalized even in an image of which it is not an entry point.
    fn stays_external(&self, node: Node) -> bool {
        let keeps_name =
            self.post_link.keeps_all || self.graph.is_variable(node) || self.traits(node).indirect_type.is_some();
        keeps_name && self.graph.symbol(node).binding != Binding::Local
    }

    fn names(&self, nodes: &[Node]) -> Vec<String> {
        nodes.iter().map(|&node| self.graph.symbol(node).name.clone()).collect()
    }
}
