//! Drops the kernels that no host code can launch, with all that only they use.
//!
//! Like `kernel_filter.rs`, this removes *GC roots*, the definitions that are kept even if no bitcode refers to them.
//! It comes after the phases that decide what escapes, what is anchored and what may be copied. So those still describe
//! the whole program, and a kernel compiles the same whichever of its neighbours are dropped.

use super::gc_roots::{has_section_bound, names_used_outside_bitcode};
use super::graph::{Graph, Node, NodeSet};
use super::liveness::Liveness;
use crate::formats::entries::EntrySection;
use crate::inputs::Need;
use crate::model;
use std::collections::{BTreeSet, HashSet};

/// What the host link does with the symbols of an image.
#[derive(Clone, Default)]
pub struct HostUses {
    /// The names that offload entries give, which host code registers with a runtime.
    pub registered: BTreeSet<String>,
    /// The registered kernels that no host code can launch.
    pub unused_kernels: BTreeSet<String>,
    /// The symbols that the host's libraries refer to, if the image is linked with those and has unused kernels.
    pub library_references: BTreeSet<String>,
}

/// Narrows the liveness of the `whole` program to what is left without the unused kernels of `host`. Such a kernel
/// still stays if device code that stays refers to it. `initializers` are the constructors and destructors, and
/// `libcalls` the names of the functions that code generation may add calls to.
pub fn drop_from(
    graph: &Graph,
    whole: Liveness,
    host: &HostUses,
    initializers: &NodeSet,
    libcalls: &HashSet<String>,
) -> Liveness {
    if host.unused_kernels.is_empty() {
        return whole;
    }
    let classifier = Classifier {
        graph,
        host,
        libcalls,
        names_used_outside_bitcode: names_used_outside_bitcode(graph),
        initializers: initializers.iter().map(|node| graph.prevailing(node)).collect(),
        retained_for_host: definitions_retained_for_host(graph),
    };

    let unused: HashSet<Node> = whole.gc_roots.iter().filter(|&root| classifier.is_unused_kernel(root)).collect();
    let used_by_unused = graph.reachable_from(unused.iter().copied());
    let mut kept = NodeSet::new(graph);
    let mut descriptions = Vec::new();
    for root in whole.gc_roots.iter().filter(|root| !unused.contains(root)) {
        if let Some(kernel) = classifier.described_kernel(root)
            && unused.contains(&kernel)
        {
            descriptions.push((root, kernel));
        } else if !used_by_unused.contains(root) || !classifier.is_root_only_for_being_visible(root) {
            kept.insert(root);
        }
    }

    let reached = graph.reachable_from(kept.iter());
    for (description, kernel) in descriptions {
        if reached.contains(kernel) {
            kept.insert(description);
        }
    }
    let live = Liveness::mark(graph, kept).live;

    // A symbol that stays is a root if it is one in the whole program, so it has the same linkage.
    let mut gc_roots = NodeSet::new(graph);
    let mut omitted = Vec::new();
    for root in whole.gc_roots.iter() {
        if live.contains(root) {
            gc_roots.insert(root);
        } else {
            omitted.push(root);
        }
    }
    Liveness { gc_roots, live, used_by_omitted_code: graph.reachable_from(omitted) }
}

/// Returns the definitions that their own file lists as used by its host code. clang lists each instance of a template
/// that host code launches, and the list's elements count as retained.
fn definitions_retained_for_host(graph: &Graph) -> HashSet<Node> {
    let mut definitions = HashSet::new();
    for list in graph.nodes().filter(|&node| model::is_host_use_list(&graph.symbol(node).name)) {
        definitions.extend(graph.successors(list).filter(|&listed| graph.id(listed).unit == graph.id(list).unit));
    }
    definitions
}

struct Classifier<'a> {
    graph: &'a Graph<'a>,
    host: &'a HostUses,
    libcalls: &'a HashSet<String>,
    names_used_outside_bitcode: HashSet<&'a str>,
    initializers: HashSet<Node>,
    retained_for_host: HashSet<Node>,
}

impl Classifier<'_> {
    /// Returns whether something other than host code and bitcode may use `root`: machine code, assembly, an option of
    /// the device linker, code generation, or the image's start-up.
    fn has_unseen_user(&self, root: Node) -> bool {
        let name = &self.graph.symbol(root).name;
        self.names_used_outside_bitcode.contains(name.as_str())
            || self.graph.program.is_named_by_options(name)
            || self.host.library_references.contains(name)
            || self.libcalls.contains(name)
            || self.initializers.contains(&root)
    }

    /// Returns whether `root` is a kernel that only device code could still need.
    ///
    /// `__attribute__((used))` on the definition keeps a kernel. A file also retains a kernel merely because its host
    /// code names it, which does not count.
    fn is_unused_kernel(&self, root: Node) -> bool {
        let symbol = self.graph.symbol(root);
        self.graph.is_kernel(root)
            && self.host.unused_kernels.contains(&symbol.name)
            && (!symbol.retained || self.retained_for_host.contains(&root))
            && symbol.section.is_none()
            && !self.has_unseen_user(root)
    }

    /// Returns the kernel that the variable `root` describes to a runtime, such as OpenMP's kernel environment, or the
    /// device's own copy of the kernel's offload entry.
    fn described_kernel(&self, root: Node) -> Option<Node> {
        let graph = self.graph;
        let symbol = graph.symbol(root);
        if !graph.is_variable(root) || self.has_unseen_user(root) {
            return None;
        }
        if let Some(section) = &symbol.section
            && EntrySection::from_name(section).is_some()
            && !has_section_bound(&self.names_used_outside_bitcode, section)
        {
            return graph.successors(root).find(|&used| graph.is_kernel(used));
        }
        graph.lookup(model::kernel_described_by(&symbol.name)?)
    }

    /// Returns whether `root` is a function or variable of the program that is a root for no reason but its visibility.
    /// A runtime looks up some variables of a device library by name, so a library's roots never are.
    fn is_root_only_for_being_visible(&self, root: Node) -> bool {
        let graph = self.graph;
        let symbol = graph.symbol(root);
        let is_in_library = graph.is_in_openmp_runtime(root) || graph.unit(root).input.need == Need::Library;
        !graph.is_kernel(root)
            && !is_in_library
            && !symbol.retained
            && symbol.section.is_none()
            && !model::may_be_looked_up_by_runtime(&symbol.name)
            && !self.host.registered.contains(&symbol.name)
            && !self.has_unseen_user(root)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{AssemblerRuns, cut};
    use super::*;
    use crate::bitcode::bind::SliceLinkage;
    use crate::options::SliceMode;
    use crate::resolve::testing::{TestInput, TestLink, TestSymbol, function, kernel, object, variable};
    use crate::symbols::SymbolIndex;

    /// The host registers `dead`, `live` and `registered`, and cannot launch `dead`.
    fn host() -> HostUses {
        HostUses {
            registered: ["dead", "live", "registered"].map(str::to_owned).into(),
            unused_kernels: ["dead".to_owned()].into(),
            ..HostUses::default()
        }
    }

    /// Returns the definitions that are compiled, by name, and checks that the image must have each kernel among them.
    fn compiled(inputs: Vec<TestInput>) -> String {
        let program = TestLink::amd(inputs).program();
        let (slices, expected) =
            cut(&program, &Default::default(), SliceMode::None, AssemblerRuns::Never, &host()).unwrap();
        let mut names = BTreeSet::new();
        for (&unit, part) in slices.iter().flat_map(|slice| &slice.parts) {
            let symbols = &program.units[unit].summary.symbols;
            names.extend(part.defined.iter().map(|&index| symbols[SymbolIndex::from_raw(index)].name.as_str()));
        }
        assert_eq!(expected.kernels.contains("dead"), names.contains("dead"));
        assert_eq!(expected.dropped_kernels.contains("dead"), !names.contains("dead"));
        Vec::from_iter(names).join(" ")
    }

    #[test]
    fn what_only_a_dropped_kernel_uses_goes_with_it() {
        let retained = |symbol: TestSymbol| symbol.with(|symbol| symbol.retained = true);
        let entry = || retained(variable("entry")).section("llvm_offload_entries").takes_address_of("dead");
        let dead = || kernel("dead");
        let cases = [
            ("its function", vec![dead().calls("f"), function("f").visible()], ""),
            ("its variable", vec![dead().stores("v"), variable("v").visible()], ""),
            ("a registered variable", vec![dead().stores("registered"), variable("registered")], "registered"),
            ("a retained variable", vec![dead().stores("v"), retained(variable("v"))], "v"),
            ("a shared function", vec![dead().calls("f"), kernel("live").calls("f"), function("f")], "f live"),
            ("a function that no kernel calls", vec![dead(), function("f").visible()], "f"),
            ("a kernel with no entry", vec![dead().takes_address_of("other"), kernel("other")], "other"),
            ("its environment", vec![dead(), variable("dead_kernel_environment").visible()], ""),
            ("its entry", vec![dead(), entry()], ""),
            (
                "a launch on the device",
                vec![dead(), entry(), kernel("live").takes_address_of("dead")],
                "dead entry live",
            ),
            (
                "its address in a variable",
                vec![dead(), variable("registered").takes_address_of("dead")],
                "dead registered",
            ),
            (
                "clang's list",
                vec![retained(dead()), variable("__clang_gpu_used_external").takes_address_of("dead")],
                "",
            ),
            ("a kernel that is marked as used", vec![retained(dead())], "dead"),
        ];
        for (case, symbols, expected) in cases {
            assert_eq!(compiled(vec![object("a", symbols)]), expected, "{case}");
        }
    }

    #[test]
    fn a_kernel_that_machine_code_names_stays() {
        let native = object("b", [kernel("other").takes_address_of("dead")]).native();
        assert_eq!(compiled(vec![object("a", [kernel("dead")]), native]), "dead");
    }

    #[test]
    fn a_variable_that_a_dropped_kernel_writes_is_not_internalized() {
        let program =
            TestLink::amd([object("a", [kernel("live").loads("v"), kernel("dead").stores("v"), variable("v")])]);
        let (slices, _) =
            cut(&program.program(), &Default::default(), SliceMode::Kernel, AssemblerRuns::Never, &host()).unwrap();
        assert!(slices.iter().any(|slice| slice.bindings.linkages.get("v") == Some(&SliceLinkage::Share)));
    }
}
