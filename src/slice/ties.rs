//! Finds what must be in the anchor slice.
//!
//! A function is free to be copied only if all that it does is plain: direct calls to bitcode or to the driver,
//! instructions, and uses of variables. Whatever else it does ties it to the anchor, and with it every kernel that
//! reaches it. So what is tied exists once, in one module with all else that is tied, as if nothing were sliced.

use super::graph::{Graph, Node};
use super::roots;
use crate::formats::entries;
use crate::options::{DeviceOptions, Emit};
use crate::symbols::{Assembly, Binding, ImplicitDependency, Kind};
use std::collections::HashSet;

/// Why something must be in the anchor slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnchorReason {
    IndirectCall,
    AddressTaken,
    ForeignCall,
    Assembly,
    Alias,
    BufferedPrintf,
    Section,
    LateCall,
    MayCallLate,
    Replaceable,
    ImplicitDependency(ImplicitDependency),
}

impl AnchorReason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::IndirectCall => "makes an indirect call",
            Self::AddressTaken => "takes the address of a function",
            Self::ForeignCall => "calls code that is already compiled",
            Self::Assembly | Self::ImplicitDependency(ImplicitDependency::LabelAddress) => {
                "is bound to assembly or to the address of a label"
            }
            Self::Alias => "is aliased data or an ifunc",
            Self::BufferedPrintf => "comes from a file that uses buffered printf",
            Self::Section => "is in a named section",
            Self::LateCall => "may get calls that compiling adds",
            Self::MayCallLate => "may be given calls to a function of the program when it is compiled",
            Self::Replaceable => "is weak, and a later link may replace it",
            Self::ImplicitDependency(ImplicitDependency::Metadata) => {
                "is a texture, a surface, or otherwise bound by metadata"
            }
            Self::ImplicitDependency(ImplicitDependency::Distance) => "is part of a difference of addresses",
            Self::ImplicitDependency(ImplicitDependency::TypeTest) => "depends on all virtual tables",
            Self::ImplicitDependency(ImplicitDependency::Scheduler) => "uses `iglp_opt`",
        }
    }

    /// Whether its slice may still be cut into pieces, as its code is generated.
    pub fn allows_pieces(self) -> bool {
        matches!(self, Self::IndirectCall | Self::AddressTaken | Self::ImplicitDependency(ImplicitDependency::TypeTest))
    }

    /// Whether the users of a variable with this tie must be beside it. Otherwise they refer to it from their slices.
    pub fn binds_users(self) -> bool {
        matches!(
            self,
            Self::Alias
                | Self::Assembly
                | Self::ImplicitDependency(ImplicitDependency::Metadata | ImplicitDependency::Distance)
        )
    }
}

/// What of the whole program bears on the tie of one symbol.
struct Surroundings<'a> {
    /// The words of live assembly.
    assembly_words: HashSet<&'a str>,
    /// Those of them that are the name of a symbol.
    named_by_assembly: HashSet<&'a str>,
    /// Some assembly may define a symbol or a macro that any other uses.
    has_opaque_assembly: bool,
    names_used_outside: HashSet<&'a str>,
    libcalls: &'a HashSet<String>,
    /// On a GPU, a kernel's registers and stack cover only the functions of its own slice.
    kernels_may_call_late: bool,
    is_linked_further: bool,
    /// Unoptimized, OpenMP's runtime still calls through pointers. A linker that follows those into each slice would
    /// give a kernel the shared memory of all the copies of the runtime.
    counts_runtime_pointers: bool,
}

pub fn find(graph: &mut Graph, options: &DeviceOptions, libcalls: &HashSet<String>) {
    let around = Surroundings::of(graph, options, libcalls);
    let target = &graph.program.target;
    // A CPU needs no budget for what it calls, so there only assembly could make a call depend on its slice.
    graph.open =
        around.has_opaque_assembly || options.has_opaque_libraries || options.defers_undefined() && target.is_gpu();
    for node in graph.nodes() {
        if !graph.facts[node].live {
            continue;
        }
        let symbol = graph.symbol(node);
        if around.assembly_words.contains(symbol.name.as_str()) {
            (graph.facts[node].tie, graph.facts[node].observed) = (Some(AnchorReason::Assembly), true);
        } else if graph.is_bitcode_definition(node) {
            graph.facts[node].tie = own_tie(graph, node, &around)
                .into_iter()
                .chain(ties_by_references(graph, node))
                .min_by_key(|tie| tie.allows_pieces());
        }
    }
}

impl<'a> Surroundings<'a> {
    fn of(graph: &Graph<'a>, options: &DeviceOptions, libcalls: &'a HashSet<String>) -> Self {
        let program = graph.program;
        let live = || graph.nodes().filter(|&node| graph.facts[node].live).map(|node| graph.symbol(node));
        let of_modules = program.units.iter().filter_map(|unit| unit.summary.assembly.as_ref());
        let assembly: Vec<&Assembly> = of_modules.chain(live().filter_map(|symbol| symbol.assembly.as_ref())).collect();
        let assembly_words: HashSet<&str> = assembly.iter().flat_map(|text| &text.words).map(String::as_str).collect();
        Self {
            named_by_assembly: live()
                .map(|symbol| symbol.name.as_str())
                .filter(|name| assembly_words.contains(name))
                .collect(),
            assembly_words,
            has_opaque_assembly: assembly.iter().any(|text| text.is_opaque),
            names_used_outside: roots::names_used_outside(graph),
            libcalls,
            kernels_may_call_late: program.target.is_gpu()
                && libcalls.iter().any(|name| program.definition(name).is_some()),
            is_linked_further: options.emit != Emit::Image,
            counts_runtime_pointers: options.level() == 0 && program.target.family().slicing.linker_follows_pointers(),
        }
    }

    /// Whether `assembly` means the same wherever it stands.
    fn is_self_contained(&self, assembly: &Assembly) -> bool {
        !self.has_opaque_assembly && !assembly.words.iter().any(|word| self.named_by_assembly.contains(word.as_str()))
    }

    /// The order within a section is visible. Only the device's copies of OpenMP's entries are known to have no reader.
    fn shows_order(&self, section: &str) -> bool {
        entries::Section::named(section).is_none() || roots::has_bounds(section, &self.names_used_outside)
    }
}

fn own_tie(graph: &Graph, node: Node, around: &Surroundings) -> Option<AnchorReason> {
    let (symbol, facts) = (graph.symbol(node), graph.facts[node]);
    let is_code = !matches!(symbol.kind, Kind::Variable | Kind::OtherAlias);
    let is_helper = is_code && symbol.kind != Kind::Kernel;
    // The ties that bind a variable's users come first, and the one that allows pieces last.
    let ties = [
        (symbol.kind == Kind::OtherAlias || !is_code && facts.aliased, AnchorReason::Alias),
        (symbol.assembly.as_ref().is_some_and(|assembly| !around.is_self_contained(assembly)), AnchorReason::Assembly),
        (is_code && graph.unit(node).summary.has_printf_formats, AnchorReason::BufferedPrintf),
        (symbol.section.as_ref().is_some_and(|section| around.shows_order(section)), AnchorReason::Section),
        (is_helper && facts.exported && around.libcalls.contains(&symbol.name), AnchorReason::LateCall),
        (symbol.kind == Kind::Kernel && around.kernels_may_call_late, AnchorReason::MayCallLate),
        (
            is_helper && facts.exported && symbol.binding == Binding::Weak && around.is_linked_further,
            AnchorReason::Replaceable,
        ),
        // OpenMP's runtime calls only the regions of the launch that handed them over.
        (
            symbol.calls_indirectly && (around.counts_runtime_pointers || !graph.in_openmp_runtime(node)),
            AnchorReason::IndirectCall,
        ),
    ];
    let first = ties.into_iter().find_map(|(holds, tie)| holds.then_some(tie));
    [first.filter(|tie| tie.binds_users()), symbol.bond.map(AnchorReason::ImplicitDependency), first]
        .into_iter()
        .flatten()
        .min_by_key(|tie| tie.allows_pieces())
}

fn ties_by_references(graph: &Graph, node: Node) -> impl Iterator<Item = AnchorReason> {
    graph.edges(node).filter_map(move |(target, observes)| {
        let used = graph.symbol(target);
        let is_code = matches!(used.kind, Kind::Function | Kind::FunctionAlias);
        if graph.is_undefined(target) {
            (is_code && graph.open && !graph.program.target.provides(&used.name)).then_some(AnchorReason::ForeignCall)
        } else if graph.unit(target).native {
            (used.kind != Kind::Variable).then_some(AnchorReason::ForeignCall)
        } else {
            // The runtime's pointers to its own functions stay within it.
            let is_private = graph.in_openmp_runtime(node) && graph.in_openmp_runtime(target);
            (is_code && observes && !is_private).then_some(AnchorReason::AddressTaken)
        }
    })
}
