//! Finds the GC roots: the definitions that must be kept although no bitcode may refer to them.
//!
//! Something outside the bitcode uses them: host registration, the runtime's own lookups, native objects, assembly,
//! the `__start_` and `__stop_` symbols of a section, the device linker's options, or the libcalls (calls such as
//! `memcpy`) that code generation adds. A definition that is used by name is exported. All other definitions may be
//! internalized. A *unit* is one input's device module.

use super::graph::{Graph, Node, NodeSet};
use crate::inputs::Need;
use crate::options::{DeviceOptions, Emit};
use crate::symbols::{Binding, SymbolKind};
use std::collections::{BTreeSet, HashSet};

/// The linker defines a symbol at each end of a section, named by one of these prefixes and the section's name.
const SECTION_BOUND_PREFIXES: [&str; 2] = ["__start_", "__stop_"];

/// How the program's symbols are used from outside its bitcode.
pub struct ExternalUses {
    /// The definitions that keep their names in the image.
    pub exported: NodeSet,
    /// The definitions that a runtime must be able to find by name.
    pub looked_up: NodeSet,
    /// The variables that some unit marks `externally_initialized`, so that the host may set them.
    pub externally_initialized: NodeSet,
    /// The symbols that some unit keeps with `llvm.used` or the like.
    pub retained: NodeSet,
    /// The constructors and destructors that run. Each is given as the symbol of the unit that lists it, which is not
    /// always the prevailing definition.
    pub initializers: NodeSet,
}

impl ExternalUses {
    /// Finds the external uses of all symbols. `registered` are the names that host code will look up. `libcalls` are
    /// the names of the functions that code generation may add calls to.
    pub fn find(
        graph: &Graph,
        options: &DeviceOptions,
        registered: &BTreeSet<String>,
        libcalls: &HashSet<String>,
    ) -> Self {
        let mut uses = Self {
            exported: NodeSet::new(graph),
            looked_up: NodeSet::new(graph),
            externally_initialized: NodeSet::new(graph),
            retained: NodeSet::new(graph),
            initializers: find_initializers(graph),
        };
        uses.merge_attributes(graph, options, registered);
        uses.find_exports(graph, libcalls);
        uses
    }

    /// Returns the definitions that are live even if no bitcode refers to them.
    pub fn gc_roots(&self, graph: &Graph) -> NodeSet {
        let mut roots = NodeSet::new(graph);
        for node in self.exported.iter().chain(self.retained.iter()) {
            if graph.is_prevailing_bitcode_definition(node) {
                roots.insert(node);
            }
        }
        for initializer in self.initializers.iter() {
            roots.insert(graph.prevailing(initializer));
        }
        roots
    }

    /// Applies what any unit says of its own copy of a symbol to the prevailing definition.
    fn merge_attributes(&mut self, graph: &Graph, options: &DeviceOptions, registered: &BTreeSet<String>) {
        let exports_functions = exports_functions(graph, options);
        for node in graph.nodes() {
            let symbol = graph.symbol(node);
            // A variable in shared memory lives for one launch, so no runtime can look it up or set it.
            if symbol.is_group_shared() {
                continue;
            }

            let prevailing = graph.prevailing(node);
            if symbol.binding.is_global_definition()
                && (is_visible_to_runtime(graph, node, exports_functions) || registered.contains(&symbol.name))
            {
                self.looked_up.insert(prevailing);
            }
            if symbol.externally_initialized {
                self.externally_initialized.insert(prevailing);
            }
            if symbol.retained && !graph.unit(node).is_in_discarded_comdat(symbol) {
                self.retained.insert(prevailing);
            }
        }
    }

    /// Exports each global definition that is looked up, retained, or used by name from outside the bitcode.
    fn find_exports(&mut self, graph: &Graph, libcalls: &HashSet<String>) {
        let used_outside = names_used_outside_bitcode(graph);
        for node in graph.nodes() {
            if !graph.is_prevailing_bitcode_definition(node) {
                continue;
            }
            let symbol = graph.symbol(node);
            let name = symbol.name.as_str();

            // `merge_attributes` ignores `llvm.used` on a variable in shared memory. If no code refers to such a
            // variable, only assembly can use it, so it is retained only if it is named outside the bitcode.
            if symbol.is_group_shared() && symbol.retained && used_outside.contains(name) {
                self.retained.insert(node);
            }

            let is_named =
                used_outside.contains(name) || libcalls.contains(name) || graph.program.is_named_by_options(name);
            let is_in_used_section =
                symbol.section.as_ref().is_some_and(|section| has_section_bound(&used_outside, section));
            let is_used =
                self.looked_up.contains(node) || self.retained.contains(node) || is_named || is_in_used_section;
            if symbol.binding.is_global_definition() && is_used {
                self.exported.insert(node);
            }
        }
    }
}

/// Returns whether visible functions stay in the output even if no kernel reaches them. They do unless the device
/// linker would discard them anyway, as nvlink does. Even then they stay in an output that a later link may call into.
fn exports_functions(graph: &Graph, options: &DeviceOptions) -> bool {
    let has_kernels = graph.nodes().any(|node| graph.is_kernel(node));
    let output_is_library = options.emit != Emit::Image && !has_kernels;
    let linker_drops_functions = graph.program.target.family().slicing.linker_drops_unreached_functions();
    !linker_drops_functions || options.relocatable || output_is_library
}

/// Returns whether a runtime may look up the definition `node` even if host code does not register it.
/// `exports_functions` is the result of [`exports_functions`].
fn is_visible_to_runtime(graph: &Graph, node: Node, exports_functions: bool) -> bool {
    let symbol = graph.symbol(node);
    let in_device_library = graph.unit(node).input.need == Need::Library;
    match symbol.kind {
        SymbolKind::Kernel => true,
        SymbolKind::Function | SymbolKind::FunctionAlias => symbol.visible && !in_device_library && exports_functions,
        // A device library marks as protected what the runtime writes to, such as the library's client for `printf`.
        SymbolKind::Variable | SymbolKind::OtherAlias => symbol.visible && (!in_device_library || symbol.protected),
    }
}

/// Returns the words of all assembly, the symbols of native objects, and the section bounds that bitcode refers to.
pub fn names_used_outside_bitcode<'p>(graph: &Graph<'p>) -> HashSet<&'p str> {
    let mut names = HashSet::new();
    for unit in &graph.program.units {
        for assembly in unit.summary.all_assembly() {
            names.extend(assembly.words.iter().map(String::as_str));
        }
        for symbol in &unit.summary.symbols {
            if unit.native || (symbol.binding != Binding::Local && is_section_bound(&symbol.name)) {
                names.insert(symbol.name.as_str());
            }
        }
    }
    names
}

fn is_section_bound(name: &str) -> bool {
    SECTION_BOUND_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Returns whether `names` has the `__start_` or the `__stop_` symbol of `section`.
pub fn has_section_bound(names: &HashSet<&str>, section: &str) -> bool {
    SECTION_BOUND_PREFIXES.iter().any(|prefix| names.contains(format!("{prefix}{section}").as_str()))
}

/// Returns the constructors and destructors that run: those with no key, and those whose key prevails.
fn find_initializers(graph: &Graph) -> NodeSet {
    let mut initializers = NodeSet::new(graph);
    for (index, unit) in graph.program.units.iter_enumerated() {
        for initializer in &unit.summary.initializers {
            if let Some(key) = initializer.key {
                let key = graph.node(index, key);
                if graph.prevailing(key) != key || unit.is_in_discarded_comdat(graph.symbol(key)) {
                    continue;
                }
            }
            initializers.insert(graph.node(index, initializer.function));
        }
    }
    initializers
}
