//! Finds the symbols that must be in the anchor: the one slice (separately compiled module) that holds everything
//! which has to be compiled together.
//!
//! A function may be copied into several slices only if it does nothing but run instructions, use variables, and make
//! direct calls to functions that are in bitcode or that the GPU's driver provides. Anything else, such as an indirect
//! call or taking a function's address, anchors the function. `groups.rs` then anchors every kernel that reaches it. So
//! anchored code exists once, in one module with all other anchored code, as if the program were not sliced.
//!
//! A *libcall* is a function, such as `memcpy`, that code generation may add calls to. A *unit* is one input's device
//! module. After optimization, a large slice may be cut into *pieces* that each become an object.

use super::escapes::Escapes;
use super::gc_roots::{self, ExternalUses};
use super::graph::{Edge, Graph, Node, NodeSet};
use super::liveness::Liveness;
use crate::formats::entries;
use crate::options::{DeviceOptions, Emit};
use crate::symbols::{Assembly, Binding, ImplicitDependency, SymbolKind};
use index_vec::IndexVec;
use std::collections::HashSet;

/// Why a symbol must be in the anchor slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnchorReason {
    IndirectCall,
    /// The symbol takes the address of a function.
    AddressTaken,
    /// The symbol uses a function of a native object, or one that only the device linker may find.
    NativeCall,
    /// Assembly names the symbol, or the symbol has assembly that depends on the rest of its module.
    Assembly,
    /// The symbol is an ifunc, an alias of data, or the data that an alias points to.
    Alias,
    /// The function's module has a table of formats for AMD's buffered `printf`, in `llvm.printf.fmts`.
    BufferedPrintf,
    /// The symbol is in a named section, whose order the program can see.
    Section,
    /// The function is the program's own definition of a libcall, such as `memcpy`.
    Libcall,
    /// The symbol is a GPU kernel, and code generation may make it call a libcall that the program defines.
    MayCallLibcall,
    /// The function is weak, and a later link may replace it.
    Interposable,
    /// Something other than a reference binds the symbol to others of its module: the address of a label, metadata such
    /// as a texture's, a constant `a - b` of two addresses, a type test, or backend state that `iglp_opt` carries from
    /// one function to the next.
    ImplicitDependency(ImplicitDependency),
}

impl AnchorReason {
    /// Returns the reason as the rest of a sentence that starts with the symbol's name.
    pub fn describe(self) -> &'static str {
        match self {
            Self::IndirectCall => "makes an indirect call",
            Self::AddressTaken => "takes the address of a function",
            Self::NativeCall => "calls code that is already compiled",
            Self::Assembly | Self::ImplicitDependency(ImplicitDependency::LabelAddress) => {
                "is bound to assembly or to the address of a label"
            }
            Self::Alias => "is aliased data or an ifunc",
            Self::BufferedPrintf => "comes from a file that uses buffered printf",
            Self::Section => "is in a named section",
            Self::Libcall => "may get calls that compiling adds",
            Self::MayCallLibcall => "may be given calls to a function of the program when it is compiled",
            Self::Interposable => "is weak, and a later link may replace it",
            Self::ImplicitDependency(ImplicitDependency::Metadata) => {
                "is a texture, a surface, or otherwise bound by metadata"
            }
            Self::ImplicitDependency(ImplicitDependency::Distance) => "is part of a difference of addresses",
            Self::ImplicitDependency(ImplicitDependency::TypeTest) => "depends on all virtual tables",
            Self::ImplicitDependency(ImplicitDependency::Scheduler) => "uses `iglp_opt`",
        }
    }

    /// Returns whether a slice that holds a symbol with this reason may still be cut into pieces once it is optimized.
    /// Function pointers work across objects, and the optimizer has lowered type tests by then.
    pub fn allows_pieces(self) -> bool {
        matches!(self, Self::IndirectCall | Self::AddressTaken | Self::ImplicitDependency(ImplicitDependency::TypeTest))
    }

    /// Returns whether the users of a variable with this reason are anchored too. Otherwise the users may be in other
    /// slices, which import the variable.
    pub fn anchors_users(self) -> bool {
        matches!(
            self,
            Self::Alias
                | Self::Assembly
                | Self::ImplicitDependency(ImplicitDependency::Metadata | ImplicitDependency::Distance)
        )
    }
}

/// The live symbols that are anchored for a reason of their own, rather than because they reach another anchored
/// symbol.
pub struct Anchoring {
    reasons: IndexVec<Node, Option<AnchorReason>>,
    /// The live symbols whose name occurs in live assembly. The assembly may do anything with the address of such a
    /// symbol.
    pub named_by_assembly: NodeSet,
    /// Whether the symbols that no unit defines may be defined by something that offlink cannot read: assembly, a
    /// library of the device linker, or a later link.
    pub has_unseen_definitions: bool,
}

impl Anchoring {
    /// Finds the reason, if any, for each live symbol. `libcalls` are the names of the target's libcalls.
    pub fn find(
        graph: &Graph,
        external: &ExternalUses,
        liveness: &Liveness,
        escapes: &Escapes,
        options: &DeviceOptions,
        libcalls: &HashSet<String>,
    ) -> Self {
        let program = graph.program;
        let target = &program.target;
        let assembly = LiveAssembly::collect(graph, liveness);
        // If undefined symbols are left to the device linker or a later link, a callee may be defined there. That
        // matters only on a GPU, where a kernel's registers and stack size must include those of its callees.
        let has_unseen_definitions =
            assembly.is_any_opaque || options.has_opaque_libraries || (options.defers_undefined() && target.is_gpu());
        let classifier = Classifier {
            graph,
            external,
            escapes,
            libcalls,
            assembly: &assembly,
            names_used_outside_bitcode: gc_roots::names_used_outside_bitcode(graph),
            has_unseen_definitions,
            anchors_all_kernels: target.is_gpu()
                && libcalls.iter().any(|name| program.prevailing_definition(name).is_some()),
            is_linked_further: options.emit != Emit::Image,
            anchors_runtime_indirect_calls: options.level() == 0 && target.family().slicing.linker_follows_pointers(),
        };

        let mut reasons = index_vec::index_vec![None; graph.node_count()];
        let mut named_by_assembly = NodeSet::new(graph);
        for node in liveness.live.iter() {
            if assembly.words.contains(graph.symbol(node).name.as_str()) {
                reasons[node] = Some(AnchorReason::Assembly);
                named_by_assembly.insert(node);
            } else if graph.is_bitcode_definition(node) {
                reasons[node] = classifier.reason(node);
            }
        }
        Self { reasons, named_by_assembly, has_unseen_definitions }
    }

    /// Returns why `node` is anchored, if it is. A dead symbol never is.
    pub fn reason(&self, node: Node) -> Option<AnchorReason> {
        self.reasons[node]
    }
}

/// What is known of all module-level assembly, and of the inline assembly of live functions.
struct LiveAssembly<'p> {
    /// All the words of that assembly, any of which may name a symbol.
    words: HashSet<&'p str>,
    /// The words that are the name of a live symbol.
    symbol_names: HashSet<&'p str>,
    /// Some of the assembly may define a symbol or a macro, which any other assembly may use.
    is_any_opaque: bool,
}

impl<'p> LiveAssembly<'p> {
    fn collect(graph: &Graph<'p>, liveness: &Liveness) -> Self {
        let module_level = graph.program.units.iter().filter_map(|unit| unit.summary.assembly.as_ref());
        let inline = liveness.live.iter().filter_map(|node| graph.symbol(node).assembly.as_ref());
        let mut words = HashSet::new();
        let mut is_any_opaque = false;
        for assembly in module_level.chain(inline) {
            words.extend(assembly.words.iter().map(String::as_str));
            is_any_opaque |= assembly.is_opaque;
        }

        let live_names = liveness.live.iter().map(|node| graph.symbol(node).name.as_str());
        let symbol_names = live_names.filter(|name| words.contains(name)).collect();
        Self { words, symbol_names, is_any_opaque }
    }

    /// Returns whether `assembly` means the same in any module: it names no live symbol, and no assembly of the program
    /// may define something that it uses.
    fn is_self_contained(&self, assembly: &Assembly) -> bool {
        !self.is_any_opaque && !assembly.words.iter().any(|word| self.symbol_names.contains(word.as_str()))
    }
}

/// The facts about the whole program that decide whether one symbol is anchored.
struct Classifier<'a> {
    graph: &'a Graph<'a>,
    external: &'a ExternalUses,
    escapes: &'a Escapes,
    libcalls: &'a HashSet<String>,
    assembly: &'a LiveAssembly<'a>,
    names_used_outside_bitcode: HashSet<&'a str>,
    has_unseen_definitions: bool,
    /// The program defines a libcall, which any kernel may come to call. On a GPU, a kernel's registers and stack
    /// size account only for the functions of its own slice, so all kernels must be in the slice that defines the
    /// libcall.
    anchors_all_kernels: bool,
    /// The output is not a final image, so a later link may replace a weak function.
    is_linked_further: bool,
    /// Whether the indirect calls of OpenMP's runtime are a reason. Usually the runtime is exempt. At `-O0` those calls
    /// stay indirect. Some linkers assume that an indirect call may reach every address-taken function of the image.
    /// With a copy of the runtime in each slice, such a linker would give a kernel the shared memory of all the copies.
    anchors_runtime_indirect_calls: bool,
}

impl Classifier<'_> {
    /// Returns why the definition `node` is anchored, if it is.
    ///
    /// A symbol may have several reasons. Only the most restrictive is returned: a reason that anchors the users of a
    /// variable if there is one, or else a reason that forbids pieces, or else the first reason.
    fn reason(&self, node: Node) -> Option<AnchorReason> {
        let symbol = self.graph.symbol(node);
        // The reasons that anchor a variable's users are tried first: these two, and then an implicit dependency.
        // `OtherAlias` is an ifunc or an alias of data, and `aliasees` are the symbols that aliases point to.
        if symbol.kind == SymbolKind::OtherAlias || (!symbol.is_code() && self.escapes.aliasees.contains(node)) {
            return Some(AnchorReason::Alias);
        }
        if let Some(assembly) = &symbol.assembly
            && !self.assembly.is_self_contained(assembly)
        {
            return Some(AnchorReason::Assembly);
        }

        let mut reasons = Vec::new();
        if let Some(dependency) = symbol.implicit_dependency {
            reasons.push(AnchorReason::ImplicitDependency(dependency));
        }
        if let Some(reason) = self.reason_from_definition(node) {
            reasons.push(reason);
        }
        reasons.extend(self.graph.edges(node).filter_map(|edge| self.reason_from_reference(node, edge)));

        let forbids_pieces = reasons.iter().find(|reason| !reason.allows_pieces());
        forbids_pieces.or(reasons.first()).copied()
    }

    /// Returns the first reason that follows from the properties of `node` itself, rather than from the symbols that it
    /// refers to.
    fn reason_from_definition(&self, node: Node) -> Option<AnchorReason> {
        let symbol = self.graph.symbol(node);
        if symbol.is_code() && self.graph.unit(node).summary.has_printf_formats {
            return Some(AnchorReason::BufferedPrintf);
        }
        if let Some(section) = &symbol.section
            && self.is_order_visible(section)
        {
            return Some(AnchorReason::Section);
        }
        if symbol.kind == SymbolKind::Kernel && self.anchors_all_kernels {
            return Some(AnchorReason::MayCallLibcall);
        }
        // Only a function that keeps its name in the image can be a libcall's definition or be replaced. Here
        // `is_function` leaves out kernels, which `is_code` above includes.
        if symbol.is_function() && self.external.exported.contains(node) {
            if self.libcalls.contains(&symbol.name) {
                return Some(AnchorReason::Libcall);
            }
            if symbol.binding == Binding::Weak && self.is_linked_further {
                return Some(AnchorReason::Interposable);
            }
        }

        // This reason allows pieces, so it comes last. OpenMP's runtime is exempt, because its indirect calls reach
        // only the parallel regions that the running kernel has passed to the runtime.
        let is_exempt = self.graph.is_in_openmp_runtime(node) && !self.anchors_runtime_indirect_calls;
        if symbol.calls_indirectly && !is_exempt {
            return Some(AnchorReason::IndirectCall);
        }
        None
    }

    /// Returns the reason that the reference `edge` gives to its `user`, if any.
    fn reason_from_reference(&self, user: Node, edge: Edge) -> Option<AnchorReason> {
        let graph = self.graph;
        let used = graph.symbol(edge.target);
        if graph.is_undefined(edge.target) {
            // A function that the GPU's driver provides, such as `vprintf`, is no reason.
            if used.is_function() && self.has_unseen_definitions && !graph.program.target.provides(&used.name) {
                return Some(AnchorReason::NativeCall);
            }
        } else if graph.unit(edge.target).native {
            if used.kind != SymbolKind::Variable {
                return Some(AnchorReason::NativeCall);
            }
        } else if used.is_function() && edge.escapes {
            // OpenMP's runtime never hands the addresses of its own functions to the program.
            let stays_in_runtime = graph.is_in_openmp_runtime(user) && graph.is_in_openmp_runtime(edge.target);
            if !stays_in_runtime {
                return Some(AnchorReason::AddressTaken);
            }
        }
        None
    }

    /// Returns whether the program may see the order of the contents of `section`. The answer is yes for every section
    /// but one that holds OpenMP's offload entries. Nothing reads the device's copies of those entries, unless the
    /// program refers to the section's `__start_` or `__stop_` symbol.
    fn is_order_visible(&self, section: &str) -> bool {
        entries::EntrySection::from_name(section).is_none()
            || gc_roots::has_section_bound(&self.names_used_outside_bitcode, section)
    }
}
