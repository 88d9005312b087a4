//! Builds the description of one slice (separately compiled module): the *part* of bitcode that it takes from each
//! *unit* (input module), and the linkage of its symbols once those parts are linked together.
//!
//! A *copyable* symbol may have a private copy in each slice, and a *non-copyable* one must exist once in the image.
//! The *anchor* slice holds whatever has to be compiled together, and the *data* slice holds the variables that several
//! slices or the host use. Each symbol that the slice reaches is one of four things:
//!
//! | The symbol is | The slice takes | Its linkage |
//! |---|---|---|
//! | A slice root, which this slice defines for the whole program | The definition | Exported, shared with other slices, or internalized |
//! | Copyable | The definition | Internalized |
//! | Non-copyable, and defined by another slice | Nothing, or the value if that can be folded | Imported |
//! | In a native object, or undefined | Nothing | Imported, or null if it is weak and nothing can define it |

use super::anchor::AnchorReason;
use super::contents::SliceContents;
use super::graph::{Graph, Node};
use super::placement::{ANCHOR_SLICE, DATA_SLICE, Placement};
use super::shared_names::{self, SharedNames};
use super::{Analysis, Slice};
use crate::bitcode::bind::{SliceLinkage, VariableLayout};
use crate::bitcode::part::Selection;
use crate::model::kernel_label;
use crate::names::{self, demangle};
use crate::symbols::{Binding, Symbol, SymbolKind};
use std::collections::HashSet;

/// The size in bytes of the largest constant whose value is given to every slice that imports it. For a larger constant
/// that is not worth the cost.
const MAX_FOLDED_CONSTANT_SIZE: u64 = 64 << 10;
/// This many bytes of data cost about as much to compile as one instruction.
const BYTES_PER_INSTRUCTION: u64 = 64;

/// Describes the slice that has `contents`. The result has no parts if there is nothing to compile.
pub fn build(
    analysis: &Analysis,
    placement: &Placement,
    shared_names: &SharedNames,
    contents: &SliceContents,
) -> Slice {
    let graph = &analysis.graph;
    let mut builder = SliceBuilder { analysis, graph, placement, shared_names, contents, slice: Slice::default() };
    builder.slice.bindings.code_object_version = graph.program.code_object_version();

    for &root in contents.roots() {
        builder.add_root(root);
    }
    for &node in contents.dependencies() {
        if !graph.is_bitcode_definition(node) {
            builder.add_declaration(node);
        } else if analysis.copyability.is_non_copyable(node) {
            builder.add_import(node);
        } else {
            builder.add_copy(node);
        }
    }

    builder.detach_non_prevailing_aliasees();
    builder.keep_strong_references_undefined();
    if contents.index == ANCHOR_SLICE {
        builder.add_module_level_contents();
    }
    builder.finish()
}

/// Returns how messages name a slice that has `kernels`.
pub fn label(graph: &Graph, kernels: &[Node]) -> String {
    let Some((&first, rest)) = kernels.split_first() else {
        return "the constructors and exported functions".to_owned();
    };
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("kernel `{}`{more} of {}", kernel_label(&graph.symbol(first).name), graph.unit(first).input.name)
}

struct SliceBuilder<'a> {
    analysis: &'a Analysis<'a>,
    graph: &'a Graph<'a>,
    placement: &'a Placement,
    shared_names: &'a SharedNames<'a>,
    contents: &'a SliceContents,
    slice: Slice,
}

impl SliceBuilder<'_> {
    /// Adds a symbol that this slice defines for the whole program. The symbol is internalized unless it is exported or
    /// another slice imports it.
    fn add_root(&mut self, node: Node) {
        let external = &self.analysis.external;
        let name = self.add_definition(node);
        if external.retained.contains(node) {
            let index = self.index_in_part(node);
            self.part_for(node).retained.insert(index);
        }

        if external.exported.contains(node) {
            self.set_linkage(name, SliceLinkage::Export { looked_up: external.looked_up.contains(node) });
        } else if self.shared_names.is_shared(node) {
            self.set_linkage(name, SliceLinkage::Share);
        }
    }

    /// Adds a private copy of a copyable symbol. The copy gets no entry in the slice's linkages, and so will be
    /// internalized.
    fn add_copy(&mut self, node: Node) {
        self.add_definition(node);
    }

    /// Makes the slice define `node`, and returns the name that the symbol has once the parts are linked.
    fn add_definition(&mut self, node: Node) -> String {
        let symbol = self.graph.symbol(node);
        let name = self.rename_if_shared(node);
        self.take_body(node);
        self.merge_externally_initialized(node, &name);
        if symbol.binding == Binding::Common {
            self.merge_common_alignment(node);
        }
        if symbol.assembly.as_ref().is_some_and(|assembly| assembly.is_opaque) {
            self.slice.may_read_files = true;
        }
        name
    }

    /// Adds a reference to a non-copyable symbol that another slice defines.
    fn add_import(&mut self, node: Node) {
        let Analysis { graph, external, liveness, .. } = self.analysis;
        let symbol = graph.symbol(node);
        let name = self.rename_if_shared(node);
        self.merge_externally_initialized(node, &name);

        if symbol.kind == SymbolKind::Variable {
            if self.is_foldable(node) {
                self.take_body(node);
            } else if (symbol.constant || !liveness.gc_roots.contains(node)) && !graph.is_in_openmp_runtime(node) {
                // In one module, the optimizer might know the value of a constant, or of a variable that nothing
                // outside the bitcode uses.
                self.slice.imports_unknown_value = true;
            }
            // The slice's declaration may differ from the definition: clang moves a `const` one to constant memory.
            if graph.program.target.is_gpu() {
                let Symbol { address_space, size, alignment, .. } = *symbol;
                self.slice.bindings.layouts.insert(name.clone(), VariableLayout { address_space, size, alignment });
            }
        }
        self.set_linkage(name, SliceLinkage::Import { hidden: !external.looked_up.contains(node) });
    }

    /// Adds a reference to a symbol that a native object defines, or that no unit defines. A symbol that nothing can
    /// define becomes null, which [`Self::keep_strong_references_undefined`] undoes unless all references are weak.
    fn add_declaration(&mut self, node: Node) {
        let symbol = self.graph.symbol(node);
        if !self.graph.is_undefined(node) {
            self.set_linkage(symbol.name.clone(), SliceLinkage::Import { hidden: false });
            return;
        }

        let target = &self.graph.program.target;
        // A CPU image may get the symbol from the host's libraries. An undefined variable in shared memory is
        // `extern __shared__`, whose memory the launch provides.
        let may_be_defined_later = !target.is_gpu()
            || self.analysis.anchoring.has_unseen_definitions
            || target.provides(&symbol.name)
            || symbol.is_group_shared();
        if !may_be_defined_later {
            self.set_linkage(symbol.name.clone(), SliceLinkage::Null);
        }
    }

    fn set_linkage(&mut self, name: String, linkage: SliceLinkage) {
        self.slice.bindings.linkages.insert(name, linkage);
    }

    /// Returns the part that the slice takes from the unit of `node`, adding an empty one if there is none yet.
    fn part_for(&mut self, node: Node) -> &mut Selection {
        self.slice.parts.entry(self.graph.id(node).unit).or_default()
    }

    /// Returns the number by which a part refers to `node`.
    fn index_in_part(&self, node: Node) -> u32 {
        self.graph.id(node).symbol.raw()
    }

    /// Records the new name of `node` if slices share the symbol under a new name. Returns the name that the symbol has
    /// just after the parts are linked, which is the key for its linkage.
    fn rename_if_shared(&mut self, node: Node) -> String {
        let symbol = self.graph.symbol(node);
        let Some(new_name) = self.shared_names.new_name(node) else {
            return symbol.name.clone();
        };

        if symbol.binding == Binding::Local {
            // Linking the parts could change a local name, so the part is extracted with the new one.
            let index = self.index_in_part(node);
            self.part_for(node).promoted.insert(index, new_name.clone());
            new_name
        } else {
            // Other parts refer to the symbol by its old name, so the symbol keeps that name until the parts are
            // linked.
            self.slice.bindings.renames.insert(symbol.name.clone(), new_name);
            symbol.name.clone()
        }
    }

    /// Adds the body or the initializer of `node` to its unit's part.
    fn take_body(&mut self, node: Node) {
        let index = self.index_in_part(node);
        self.part_for(node).defined.insert(index);

        let size = self.graph.symbol(node).size;
        self.slice.weight += if self.graph.is_variable(node) { size / BYTES_PER_INSTRUCTION } else { size };
    }

    /// Marks the variable `node`, which the slice calls `name`, as one that the host may set. That is needed if some
    /// unit marks its copy `externally_initialized` and the prevailing definition lacks the mark.
    fn merge_externally_initialized(&mut self, node: Node, name: &str) {
        let in_any_unit = self.analysis.external.externally_initialized.contains(node);
        if in_any_unit && !self.graph.symbol(node).externally_initialized {
            self.slice.bindings.externally_initialized.insert(name.to_owned());
        }
    }

    /// Gives the common symbol `node` the strictest alignment that any unit asks for.
    fn merge_common_alignment(&mut self, node: Node) {
        let graph = self.graph;
        let copies = graph.nodes().filter(|&other| graph.prevailing(other) == node);
        if let Some(strictest) = copies.map(|copy| graph.symbol(copy).alignment).max() {
            self.slice.bindings.alignments.insert(graph.symbol(node).name.clone(), strictest);
        }
    }

    /// Returns whether the slices that import the variable `node` may be given its value, for constant folding.
    fn is_foldable(&self, node: Node) -> bool {
        let Analysis { graph, external, liveness, escapes, anchoring, .. } = self.analysis;
        let symbol = graph.symbol(node);
        let may_be_written = escapes.address_taken.contains(node)
            || anchoring.named_by_assembly.contains(node)
            || liveness.gc_roots.contains(node);
        let is_interposable = external.exported.contains(node) && symbol.binding == Binding::Weak;

        (symbol.constant || !may_be_written)
            && !is_interposable
            && !external.externally_initialized.contains(node)
            // Taking an initializer that refers to other symbols would bring those symbols into the slice too.
            && symbol.references.is_empty()
            && symbol.size <= MAX_FOLDED_CONSTANT_SIZE
    }

    /// Keeps a missing symbol from becoming null if the slice has a strong reference to it. Such a reference must stay
    /// undefined, so that it is reported as an error.
    fn keep_strong_references_undefined(&mut self) {
        for &node in &self.contents.nodes {
            let symbol = self.graph.symbol(node);
            if symbol.binding == Binding::Undefined {
                self.slice.bindings.linkages.remove(&symbol.name);
            }
        }
    }

    /// Marks each definition that is in the slice only because an alias points to it, while its name resolves to
    /// another unit's definition. For example, `a` is an alias of a weak `f`, and another unit has a strong `f`. Then
    /// `a` must still reach the weak body, so the two definitions must not be merged when the parts are linked.
    fn detach_non_prevailing_aliasees(&mut self) {
        let graph = self.graph;
        let nodes = &self.contents.nodes;
        let in_slice: HashSet<Node> = nodes.iter().copied().collect();
        for &alias in nodes.iter().filter(|&&node| graph.symbol(node).is_alias()) {
            for aliasee in graph.successors(alias) {
                // There is no clash if the prevailing definition is not in the slice. Then either nothing uses the
                // name, or the aliasee is an equal copy that stands in for the prevailing definition.
                let prevailing = graph.prevailing(aliasee);
                if prevailing == aliasee || !in_slice.contains(&prevailing) {
                    continue;
                }
                let index = self.index_in_part(aliasee);
                if let Some(part) = self.slice.parts.get_mut(&graph.id(aliasee).unit) {
                    part.defined.remove(&index);
                    part.aliased.insert(index);
                }
            }
        }
    }

    /// Adds what belongs to whole modules: their assembly, their `printf` formats and their lists of constructors.
    fn add_module_level_contents(&mut self) {
        for (index, unit) in self.graph.program.units.iter_enumerated() {
            if unit.summary.has_printf_formats || unit.summary.assembly.is_some() {
                self.slice.parts.entry(index).or_default().module_level = true;
                self.slice.may_read_files |= unit.summary.assembly.is_some();
            }
        }
        for initializer in self.analysis.external.initializers.iter() {
            let index = self.index_in_part(initializer);
            self.part_for(initializer).initializers.insert(index);
        }
    }

    /// Fills in what messages and reports say of the slice and how it may be compiled, and returns the slice.
    fn finish(mut self) -> Slice {
        let graph = self.graph;
        let kernels = &self.contents.kernels;
        for &kernel in kernels {
            let name = &graph.symbol(kernel).name;
            self.slice.kernels.push(name.clone());
            if let Some(cause) = self.placement.anchor_causes.get(&kernel) {
                let origin = graph.symbol(cause.origin);
                // A variable's name may be one such as `vtable for Shape`, of which a label would keep only the class.
                let origin = if origin.kind == SymbolKind::Variable {
                    demangle(&origin.name)
                } else {
                    kernel_label(&origin.name)
                };
                let reason = format!("`{origin}` {}", cause.reason.describe());
                self.slice.anchor_reasons.insert(name.clone(), reason);
            }
        }

        let is_data_slice = self.contents.index == DATA_SLICE && kernels.is_empty();
        self.slice.label = if is_data_slice { "the device variables".to_owned() } else { label(graph, kernels) };
        self.slice.is_closed = self.is_closed();
        self.slice.piece_tag = self.piece_tag();
        self.slice
    }

    fn has_module_level_contents(&self) -> bool {
        self.slice.parts.values().any(|part| part.module_level)
    }

    /// Returns whether no call connects the slice with another object of the image: the slice exports no function, and
    /// holds nothing that must be in the anchor slice.
    fn is_closed(&self) -> bool {
        // A slice root that is copyable is an exported function.
        let is_self_contained = |root: &Node| {
            self.analysis.copyability.is_non_copyable(*root) && !self.placement.anchor_causes.contains_key(root)
        };
        self.contents.roots().iter().all(is_self_contained) && !self.has_module_level_contents()
    }

    /// Returns a suffix that is unique to this slice, for the symbols that its pieces share. A *piece* is a share of
    /// the optimized slice that becomes an object. Returns `None` if the slice must stay one object.
    fn piece_tag(&self) -> Option<String> {
        let Analysis { anchoring, copyability, .. } = self.analysis;
        let roots = self.contents.roots();
        let copies = self.contents.dependencies().iter().filter(|&&node| copyability.is_copyable(node));
        let mut reasons = roots.iter().chain(copies).filter_map(|&node| anchoring.reason(node));
        if !reasons.all(AnchorReason::allows_pieces) || self.has_module_level_contents() {
            return None;
        }

        // No other slice has this slice root, so the root identifies the slice.
        let origin = shared_names::origin(self.graph, *roots.first()?);
        Some(names::origin_suffix(&format!("slice of {origin}")))
    }
}
